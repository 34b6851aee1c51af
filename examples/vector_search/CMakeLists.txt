find_package(CLI11 QUIET)
if(NOT CLI11_FOUND)
  message(FATAL_ERROR "The examples need CLI11 (Debian and Ubuntu: apt install libcli11-dev). "
                      "-DCLPRIM_BUILD_EXAMPLES=OFF leaves them out.")
endif()

# The readers and writers know nothing of OpenCL or clprim.
file(GLOB file_sources CONFIGURE_DEPENDS files/*.cpp)
add_library(clprim_vector_files STATIC ${file_sources})
clprim_strict(clprim_vector_files)
target_include_directories(clprim_vector_files PUBLIC ${PROJECT_SOURCE_DIR}/examples)

# All but the search itself, which sharded_search shares.
add_library(clprim_search_job STATIC job/options.cpp job/problem.cpp job/report.cpp)
clprim_strict(clprim_search_job)
target_link_libraries(clprim_search_job PUBLIC clprim_vector_files clprim::clprim PRIVATE CLI11::CLI11)
target_compile_definitions(clprim_search_job INTERFACE CL_HPP_ENABLE_EXCEPTIONS)
