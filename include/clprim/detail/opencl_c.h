/* OpenCL's C API, at version 1.2 unless the application has chosen one. */
#ifndef CLPRIM_DETAIL_OPENCL_C_H
#define CLPRIM_DETAIL_OPENCL_C_H

#ifndef CL_TARGET_OPENCL_VERSION
#ifdef CL_HPP_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#else
#define CL_TARGET_OPENCL_VERSION 120
#endif
#endif

#if defined(__APPLE__) && !__has_include(<CL/cl.h>)
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#endif
