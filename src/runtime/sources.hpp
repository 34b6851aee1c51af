// The kernel sources, which the build embeds from cl/.
#pragma once

#include <string>
#include <string_view>

namespace clprim::detail {

// The text of cl/<path>, or null. Defined in a generated file.
const char* embedded_file(std::string_view path);

// The text of cl/<path> with each `#include "..."` line replaced by that file. Headers carry include guards.
std::string expand_source(std::string_view path);

}  // namespace clprim::detail
