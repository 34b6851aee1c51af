clprim_script_test(docs.checker snippets_test.py)
clprim_script_test(docs.snippets snippets.py)
clprim_script_test(docs.link_checker links_test.py)
clprim_script_test(docs.links links.py)

if(CLPRIM_BUILD_EXAMPLES AND CLPRIM_BUILD_BENCHMARKS)
  clprim_script_test(docs.commands snippets.py --run ${PROJECT_BINARY_DIR})
  set_tests_properties(docs.commands PROPERTIES RUN_SERIAL ON)  # run.sh configures this build again.
else()
  clprim_skipped_test(docs.commands "needs the examples and the benchmarks")
endif()

# The C++ of the manual, where no other test holds it.
file(GLOB pages CONFIGURE_DEPENDS *_test.cpp)
if(pages)
  clprim_test(docs ${pages})
endif()

# Each of these pages opens with a whole program, which is built as a user's would be and must print what it says.
set(operation_pages scan sort records histogram search_sorted top_k sample knn matmul weights)
foreach(name IN LISTS operation_pages)
  set(page ${PROJECT_SOURCE_DIR}/docs/${name}.md)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/first_program.cmake)
  add_custom_command(OUTPUT ${name}.cpp DEPENDS ${page} ${script}
                     COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DSOURCE=${name}.cpp -P ${script})
  add_executable(manual_${name} ${name}.cpp)
  clprim_strict(manual_${name})
  target_link_libraries(manual_${name} PRIVATE clprim::clprim)
  add_test(NAME docs.${name}
           COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DPROGRAM=$<TARGET_FILE:manual_${name}> -P ${script})
endforeach()
