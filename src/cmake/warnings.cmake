# Gives one of the project's own targets its language level and warnings.
function(clprim_strict target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
      -Wno-ignored-attributes $<$<BOOL:${CLPRIM_WERROR}>:-Werror>)
  endif()
endfunction()
