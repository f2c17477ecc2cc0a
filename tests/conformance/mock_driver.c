/* Stands in for libcuda.so.1 in the tests of `gridctl doctor`. The compiler's command line sets ERROR and MAJOR. */
#include <stdio.h>

int cuInit(unsigned flags) {
    return flags ? 1 : ERROR;
}

int cuDriverGetVersion(int *version) {
    *version = 13010;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int length, int device) {
    return snprintf(name, (size_t)length, "Mock %d", device) < 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    enum { COMPUTE_CAPABILITY_MAJOR = 75 };
    *value = attribute == COMPUTE_CAPABILITY_MAJOR ? MAJOR : 5;
    return device;
}
