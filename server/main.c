#include "config.h"
#include "detach.h"
#include "log.h"
#include "net/service.h"

#include <gridd/wire.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { EXIT_USAGE = 2 };

/* Each client takes up to three descriptors. */
static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Otherwise glibc hands each chunk's message back to the system, and the next one faults its pages in again. */
static void keep_freed_messages(void) {
    mallopt(M_MMAP_THRESHOLD, 2 * WIRE_MESSAGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 16 * WIRE_MESSAGE_BYTES);
}

static gridd_status serve(struct config *config, struct devices *devices, struct error *error) {
    for (int i = 0; i < config->address_count; i++) /* before the devices, which take long to open */
        TRY(address_claim(&config->addresses[i], error));
    devices->pinned.limit = config->max_pinned_bytes;
    TRY(devices_open(devices, config->devices, config->level, error));
    const struct service_options options = {devices, config->addresses, config->address_count,
                                            config->idle_exit_seconds, detach_report_ready};
    return service_run(&options, error);
}

int main(int argc, char **argv) {
    static struct config config;
    static struct devices devices;
    struct error error = {0};
    if (config_parse(&config, argc, argv, &error) != GRIDD_OK) {
        LOG("%s\nTry 'gridd --help'.", error.message);
        return EXIT_USAGE;
    }
    if (config.help || config.version)
        return fputs(config.help ? config_usage : "gridd " GRIDD_VERSION "\n", stdout) < 0 ? EXIT_FAILURE
                                                                                           : EXIT_SUCCESS;
    if (config.detach && !detach_is_background())
        return detach_and_wait(argv);

    (void)signal(SIGPIPE, SIG_IGN); /* the reader of the log may go first */
    allow_all_descriptors();
    keep_freed_messages();
    LOG("version " GRIDD_VERSION);
    const bool served = serve(&config, &devices, &error) == GRIDD_OK;
    LOG("%s", served ? "stopped" : error.message);
    devices_close(&devices);
    int failure = EXIT_FAILURE;
    for (int i = 0; i < config.address_count; i++) {
        if (config.addresses[i].in_use)
            failure = WIRE_EXIT_IN_USE;
        address_release(&config.addresses[i]);
    }
    return served ? EXIT_SUCCESS : failure;
}
