// The rules of a QuantMatrix.
#pragma once

#include "clprim/quant.hpp"
#include "runtime/checks.hpp"

namespace clprim::detail {

// Checks bits and group size alone, and gives the number of groups in a row.
std::size_t check_grouping(const Checks& checks, std::size_t k, int bits, std::size_t group_size);

// Checks every field, size and value.
void check_matrix(const Checks& checks, const QuantMatrix& matrix);

}  // namespace clprim::detail
