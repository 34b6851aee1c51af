# clprim_example(<name>) builds bin/<name> from <name>/main.cpp, against the library as a user sees it.
function(clprim_example name)
  add_executable(${name} ${name}/main.cpp)
  clprim_strict(${name})
  target_link_libraries(${name} PRIVATE clprim::clprim clprim_pick_device ${ARGN})
endfunction()

clprim_example(compaction)
