# Projects outside this one use the library: installed and then moved, as a subdirectory, and fetched from Git.
# The fixtures clprim_static_prefix and clprim_shared_prefix leave the prefixes package/static and package/shared.
find_package(Git QUIET)
if(NOT CLPRIM_INSTALL OR NOT GIT_FOUND)
  clprim_skipped_test(package "needs CLPRIM_INSTALL and Git")
  return()
endif()

cmake_path(CONVERT "${CMAKE_PREFIX_PATH};$ENV{CMAKE_PREFIX_PATH}" TO_NATIVE_PATH_LIST prefixes)
set(environment
  "CMAKE_GENERATOR=${CMAKE_GENERATOR}" CMAKE_BUILD_TYPE= "CMAKE_PREFIX_PATH=${prefixes}"
  "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}" "CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
  "BUILD_DIR=${PROJECT_BINARY_DIR}" "LIBDIR=${CMAKE_INSTALL_LIBDIR}" VERSION=${PROJECT_VERSION})

function(package_test name step linkage fixture_role)
  add_test(NAME package.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${step} ${linkage})
  set_tests_properties(package.${name} PROPERTIES
    ENVIRONMENT "${environment}" ${fixture_role} clprim_${linkage}_prefix LABELS package TIMEOUT 1200)
endfunction()

# This build supplies one kind of library, and the subproject the other.
if(BUILD_SHARED_LIBS)
  package_test(install install_this_build shared FIXTURES_SETUP)
  package_test(subproject build_as_subproject static FIXTURES_SETUP)
else()
  package_test(install install_this_build static FIXTURES_SETUP)
  package_test(subproject build_as_subproject shared FIXTURES_SETUP)
endif()
package_test(find_static use_installed static FIXTURES_REQUIRED)
package_test(find_shared use_installed shared FIXTURES_REQUIRED)
package_test(loader choose_loader static FIXTURES_REQUIRED)
