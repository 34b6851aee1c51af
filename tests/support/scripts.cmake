# Tests that are scripts, and tests that cannot run here.

# clprim_skipped_test(<name> <reason>) shows among ctest's skipped tests.
function(clprim_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

# The first Python that has NumPy.
find_program(CLPRIM_PYTHON_ON_PATH python3)
foreach(python IN ITEMS ${CLPRIM_PYTHON_ON_PATH} /usr/bin/python3)
  if(NOT CLPRIM_NUMPY_PYTHON)
    execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(CLPRIM_NUMPY_PYTHON ${python} CACHE FILEPATH "The Python that runs the tests' scripts")
    endif()
  endif()
endforeach()

# Open MPI may run as root, with more ranks than cores, and talks over loopback alone.
set(clprim_mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo)

# clprim_script_test(<name> <script> <arguments>...) runs a Python script, which finds the programs in CLPRIM_BIN.
function(clprim_script_test name script)
  if(NOT CLPRIM_NUMPY_PYTHON)
    clprim_skipped_test(${name} "needs Python 3 with NumPy")
    return()
  endif()
  add_test(NAME ${name} COMMAND ${CLPRIM_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "CLPRIM_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};CLPRIM_MPIEXEC=${MPIEXEC_EXECUTABLE};${clprim_mpi_environment}")
endfunction()
