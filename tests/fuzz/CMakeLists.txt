# With CLPRIM_FUZZ (the `fuzz` preset) these are libFuzzer programs. Otherwise a plain main gives each target some
# random inputs, so that the targets keep working.
if(NOT UNIX)
  return()
endif()

function(clprim_fuzz_target name)
  add_executable(fuzz_${name} ${name}.cpp)
  clprim_strict(fuzz_${name})
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(CLPRIM_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE clprim_fuzz_main)
    add_test(NAME fuzz.${name} COMMAND fuzz_${name})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 300)
  endif()
endfunction()

add_library(clprim_fuzz_main OBJECT main.cpp)
clprim_strict(clprim_fuzz_main)

clprim_fuzz_target(arguments clprim_test_mock clprim_internal)
clprim_fuzz_target(planners clprim_test_mock clprim_internal)
clprim_fuzz_target(importers clprim_internal)
if(TARGET clprim_vector_files)
  clprim_fuzz_target(readers clprim_vector_files)
endif()
