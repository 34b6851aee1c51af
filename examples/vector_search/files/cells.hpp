// The cells of one line of delimited text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace example {

using Cells = std::vector<std::string_view>;

// As a separator, this stands for any run of spaces and tabs.
inline constexpr char blanks = ' ';
inline constexpr char separators[] = {'\t', ';', '|', blanks, ','};

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
// In quotes and cut to a length that suits a message.
std::string quoted(std::string_view cell);

// The quote that closes the one at `opening`, or npos. A doubled quote stands for itself.
std::size_t matching_quote(std::string_view text, std::size_t opening);
// Cells lose their quotes and the space around them. Empty cells at the end of the line are dropped.
Cells split(std::string_view line, char separator);

// A number in decimal or scientific notation, with a decimal point or a decimal comma.
std::optional<double> number_in(std::string_view cell);
std::size_t count_numbers(const Cells& cells);
// Such as "1,234", whose comma may as well separate thousands.
bool may_have_thousands_comma(std::string_view cell);
// "NaN", "NA", "null" and the like, which stand where a number should.
bool is_missing_number(std::string_view cell);
// Has a letter, and is neither that nor numbers.
bool is_word(std::string_view cell);

}  // namespace example
