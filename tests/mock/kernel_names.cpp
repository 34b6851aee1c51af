#include "mock/kernel_names.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace mock {
namespace {

std::string preprocess(const std::string& source, const std::string& options) {
  const auto stem = std::filesystem::temp_directory_path() / ("clprim_mock_" + std::to_string(getpid()));
  const std::string input = stem.string() + ".cl", output = stem.string() + ".i";
  std::ofstream(input) << source;
  std::string command = "'" COMPILER "' -E -P -w -x c -D__AVX2__ -D__AVX512BW__ '" + input + "' -o '" + output + "'";
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (word.rfind("-D", 0) == 0) command += " '" + word + "'";
  }
  if (std::system(command.c_str()) != 0) std::abort();

  std::ostringstream text;
  text << std::ifstream(output).rdbuf();
  std::filesystem::remove(input);
  std::filesystem::remove(output);
  return text.str();
}

}  // namespace

const std::vector<std::string>& kernel_names(const std::string& source, const std::string& options) {
  static std::map<std::pair<std::size_t, std::string>, std::vector<std::string>> known;
  const auto [entry, is_new] = known.try_emplace({std::hash<std::string>()(source), options});
  if (!is_new) return entry->second;

  std::string text = preprocess(source, options);
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  std::istringstream words(text);
  bool in_heading = false;
  for (std::string word; words >> word;) {
    if (in_heading && word == "void") words >> entry->second.emplace_back();
    in_heading = word == "kernel" || (in_heading && word != "void");
  }
  return entry->second;
}

}  // namespace mock
