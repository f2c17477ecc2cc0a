/* Asks NVIDIA's driver itself, which tells more than CUDA's runtime passes on to the daemon. */
#include "findings.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From <cuda.h>, which gridctl is built without. */
enum {
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_SYSTEM_NOT_READY = 802,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
    CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    COMPUTE_CAPABILITY_MAJOR = 75,
    COMPUTE_CAPABILITY_MINOR = 76
};

enum { LEAST_CAPABILITY = 8 };

struct driver {
    int (*cuInit)(unsigned flags);
    int (*cuDriverGetVersion)(int *version);
    int (*cuDeviceGetCount)(int *count);
    int (*cuDeviceGet)(int *device, int ordinal);
    int (*cuDeviceGetName)(char *name, int length, int device);
    int (*cuDeviceGetAttribute)(int *value, int attribute, int device);
};

/* It stays loaded: the driver's threads outlive this. */
static bool load_driver(struct driver *driver) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define LOAD(name) (*(void **)&driver->name = dlsym(library, #name))
    return library && LOAD(cuInit) && LOAD(cuDriverGetVersion) && LOAD(cuDeviceGetCount) && LOAD(cuDeviceGet) &&
           LOAD(cuDeviceGetName) && LOAD(cuDeviceGetAttribute);
}

static bool has_nvidia_card(void) {
    glob_t paths = {0};
    bool found = false;
    glob("/sys/bus/pci/devices/*/vendor", 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc && !found; i++) {
        char vendor[8];
        FILE *file = fopen(paths.gl_pathv[i], "r");
        found = file && fgets(vendor, sizeof vendor, file) && strcmp(vendor, "0x10de\n") == 0;
        if (file)
            fclose(file);
    }
    globfree(&paths);
    return found;
}

static void explain_missing_driver(struct findings *findings, enum verdict verdict) {
    char cause[256];
    snprintf(cause, sizeof cause, "%s", dlerror());
    if (has_nvidia_card())
        note(findings, "driver", verdict,
             "Install NVIDIA's driver. In a container, pass it in: docker run --gpus all, apptainer run --nv.",
             "this machine has an NVIDIA card, but its library does not load (%s)", cause);
    else
        note(findings, "driver", verdict,
             "On a cluster, go to a GPU node: srun --gpus=1. To use the CPU without a warning, set GRIDD_DEVICE=cpu.",
             "there is no NVIDIA card on the PCI bus, and no driver (%s)", cause);
}

static void explain_no_device(struct findings *findings, enum verdict verdict, int error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        note(findings, "GPUs", verdict, "Unset it, or set it to numbers that `nvidia-smi -L` shows, such as 0.",
             "CUDA_VISIBLE_DEVICES is \"%s\", which leaves no GPU", visible);
    else if (access("/dev/nvidiactl", R_OK | W_OK) != 0 && errno == EACCES)
        note(findings, "GPUs", verdict, "Ask to be added to the group that `ls -l /dev/nvidiactl` shows.",
             "you may not open /dev/nvidiactl");
    else if (getenv("SLURM_JOB_ID"))
        note(findings, "GPUs", verdict, "Ask Slurm for one: --gpus=1.", "this Slurm job has no GPU");
    else
        note(findings, "GPUs", verdict, "If `nvidia-smi` shows none either, load the kernel module: modprobe nvidia.",
             "the driver finds no GPU (error %d)", error);
}

static void explain_failure(struct findings *findings, enum verdict verdict, int error) {
    switch (error) {
    case CUDA_ERROR_STUB_LIBRARY:
        note(findings, "driver", verdict, "Take the Toolkit's folder `stubs` off LD_LIBRARY_PATH.",
             "libcuda.so.1 is a stub for linking, not the driver");
        break;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
        explain_no_device(findings, verdict, error);
        break;
    case CUDA_ERROR_SYSTEM_NOT_READY:
        note(findings, "driver", verdict, "On a machine with NVSwitch, start the service nvidia-fabricmanager.",
             "the driver is not ready");
        break;
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        note(findings, "driver", verdict,
             "If it was just updated, reboot. Else take `compat` folders off LD_LIBRARY_PATH.",
             "the driver's library and its kernel module do not match");
        break;
    default:
        note(findings, "driver", verdict, "See what `nvidia-smi` and `dmesg` say.", "cuInit fails with error %d",
             error);
    }
}

static bool examine_gpu(struct findings *findings, const struct driver *driver, int ordinal, enum verdict verdict) {
    char name[128] = "";
    int device = 0, major = 0, minor = 0;
    driver->cuDeviceGet(&device, ordinal);
    driver->cuDeviceGetName(name, sizeof name, device);
    driver->cuDeviceGetAttribute(&major, COMPUTE_CAPABILITY_MAJOR, device);
    driver->cuDeviceGetAttribute(&minor, COMPUTE_CAPABILITY_MINOR, device);
    const bool suits = major >= LEAST_CAPABILITY;
    note(findings, "GPUs", suits ? FINE : verdict, suits ? NULL : "gridd needs 8.0 or later, as an A100 has.",
         "cuda:%d is %s, of compute capability %d.%d", ordinal, name, major, minor);
    return suits;
}

bool examine_gpus(struct findings *findings, enum verdict verdict) {
    struct driver driver;
    if (!load_driver(&driver)) {
        explain_missing_driver(findings, verdict);
        return false;
    }
    int version = 0, count = 0, error = driver.cuInit(0);
    if (driver.cuDriverGetVersion(&version) == 0)
        note(findings, "driver", FINE, NULL, "NVIDIA's library is there, for CUDA up to %d.%d", version / 1000,
             version % 1000 / 10);
    if (error == 0)
        error = driver.cuDeviceGetCount(&count);
    if (error != 0 || count == 0) {
        explain_failure(findings, verdict, error ? error : CUDA_ERROR_NO_DEVICE);
        return false;
    }
    bool any_suits = false;
    for (int ordinal = 0; ordinal < count; ordinal++)
        any_suits |= examine_gpu(findings, &driver, ordinal, verdict == PROBLEM && count > 1 ? WARNING : verdict);
    return any_suits;
}
