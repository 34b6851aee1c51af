// A borrowed callable. Unlike std::function it never allocates, which counts in a call of a few microseconds.
#pragma once

namespace clprim::detail {

template <class Signature>
class FunctionRef;

template <class Result, class Argument>
class FunctionRef<Result(Argument)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* object, Argument argument) -> Result {
          return (*static_cast<const Callable*>(object))(argument);
        }) {}

  Result operator()(Argument argument) const { return invoke_(callable_, argument); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Argument);
};

}  // namespace clprim::detail
