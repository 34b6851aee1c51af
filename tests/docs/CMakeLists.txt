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
