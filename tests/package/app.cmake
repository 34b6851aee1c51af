# Builds app.cpp against clprim::clprim, however a project came by that target.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)  # Warnings in clprim's headers count.
add_compile_options(-O0 -Wall -Wextra -Wpedantic -Werror -Wno-ignored-attributes)
enable_testing()

# add_app(<name> <C++ standard> <exceptions: 0 or 1> <OpenCL target, or "default">)
function(add_app name standard exceptions opencl)
  add_executable(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/app.cpp)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../examples/common)
  set_target_properties(${name} PROPERTIES CXX_STANDARD ${standard} CXX_EXTENSIONS OFF)
  target_compile_definitions(${name} PRIVATE APP_WANTS_EXCEPTIONS=${exceptions} $<${exceptions}:CL_HPP_ENABLE_EXCEPTIONS>)
  if(opencl STREQUAL "default")
    target_compile_definitions(${name} PRIVATE APP_WANTS_TARGET=120)
  else()
    target_compile_definitions(${name} PRIVATE APP_WANTS_TARGET=${opencl} CL_HPP_TARGET_OPENCL_VERSION=${opencl})
  endif()
  add_test(NAME ${name} COMMAND ${name})
endfunction()
