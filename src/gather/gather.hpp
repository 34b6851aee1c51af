#pragma once

#include "runtime/call.hpp"

namespace clprim::detail {

void prepare_gather(Call& call);

}  // namespace clprim::detail
