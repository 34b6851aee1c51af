/* Marks what the shared library exports. */
#ifndef CLPRIM_DETAIL_EXPORT_H
#define CLPRIM_DETAIL_EXPORT_H

#if defined(_WIN32) && defined(CLPRIM_BUILDING_SHARED)
#define CLPRIM_API __declspec(dllexport)
#elif defined(_WIN32)
#define CLPRIM_API
#else
#define CLPRIM_API __attribute__((visibility("default")))
#endif

#endif
