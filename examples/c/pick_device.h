/* Chooses an OpenCL device for a C program. */
#ifndef PICK_DEVICE_H
#define PICK_DEVICE_H

#include <clprim/clprim.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 64, TEXT_SIZE = 256 };

static cl_uint all_devices(cl_device_id devices[MOST_DEVICES]) {
  cl_platform_id platforms[MOST_DEVICES];
  cl_uint platform_count = 0, total = 0;
  if (clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count) != CL_SUCCESS) return 0;
  for (cl_uint p = 0; p < platform_count && p < MOST_DEVICES && total < MOST_DEVICES; ++p) {
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES - total, devices + total, &count) == CL_SUCCESS) {
      total += count;
    }
  }
  return total < MOST_DEVICES ? total : MOST_DEVICES;
}

/* Whatever the case of the letters. */
static int contains(const char* text, const char* part) {
  for (; *text; ++text) {
    size_t i = 0;
    while (part[i] && tolower((unsigned char)text[i]) == tolower((unsigned char)part[i])) ++i;
    if (!part[i]) return 1;
  }
  return 0;
}

static int matches(cl_device_id device, cl_uint number, const char* wanted) {
  cl_device_type type = 0;
  clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  if (contains("gpu", wanted) && strlen(wanted) == 3) return (type & CL_DEVICE_TYPE_GPU) != 0;
  if (contains("cpu", wanted) && strlen(wanted) == 3) return (type & CL_DEVICE_TYPE_CPU) != 0;
  if (strlen(wanted) <= 2 && strspn(wanted, "0123456789") == strlen(wanted)) return strtoul(wanted, NULL, 10) == number;

  char name[TEXT_SIZE] = "", platform_name[TEXT_SIZE] = "";
  cl_platform_id platform = NULL;
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
  clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
  return contains(name, wanted) || contains(platform_name, wanted);
}

/* `wanted` is "gpu", "cpu", a number or part of a name; with none, a GPU is preferred. Prints the choice, or exits. */
static cl_device_id pick_device(const char* wanted) {
  cl_device_id devices[MOST_DEVICES];
  const cl_uint count = all_devices(devices);
  if (count == 0) {
    fputs("No OpenCL device was found. Install your GPU's OpenCL driver, or PoCL to run on the CPU.\n", stderr);
    exit(EXIT_FAILURE);
  }
  const int any = wanted == NULL || *wanted == '\0';
  cl_uint chosen = 0;
  while (chosen < count && !matches(devices[chosen], chosen, any ? "gpu" : wanted)) ++chosen;
  if (chosen == count && !any) {
    fprintf(stderr, "No OpenCL device matches \"%s\".\n", wanted);
    exit(EXIT_FAILURE);
  }
  cl_device_id device = devices[chosen < count ? chosen : 0];
  char name[TEXT_SIZE] = "";
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  printf("Device: %s\n", name);
  return device;
}

#endif
