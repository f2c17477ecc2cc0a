#include "config.h"
#include "core/devices.h"

#include <ctype.h>
#include <getopt.h>
#include <gridd/wire.h>
#include <math.h>
#include <stdlib.h>

const char config_usage[] =
    "usage: gridd [OPTION]...\n"
    "Owns this node's GPUs and runs grid operations for its programs.\n"
    "\n"
    "  --listen URL         ipc:///PATH or tcp://HOST:PORT; may be repeated\n"
    "                       (default: " WIRE_NODE_URL ")\n"
    "  --devices LIST       auto (default: every GPU and the CPU), or a list such as cuda:0,cuda:1,cpu\n"
    "  --max-pinned SIZE    of clients' shared memory, such as 512M or 16G (default: a quarter of the RAM)\n"
    "  --trust-network      allow tcp:// beyond loopback, where anyone who can connect is served\n"
    "  --kernels LEVEL      fastest (default), portable or plain; for tests and troubleshooting\n"
    "  --idle-exit SECONDS  stop after this long without clients\n"
    "  --detach             go to the background, and return when ready\n"
    "  --help, --version\n";

static gridd_status parse_level(const char *text, enum kernel_level *level, struct error *error) {
    static const char *const names[] = {"fastest", "portable", "plain"};
    for (*level = KERNELS_FASTEST; *level <= KERNELS_PLAIN; ++*level)
        if (strcasecmp(text, names[*level]) == 0)
            return GRIDD_OK;
    return FAIL(error, GRIDD_EINVAL, "--kernels is '%s'; it must be fastest, portable or plain", text);
}

static gridd_status parse_seconds(const char *text, double *seconds, struct error *error) {
    char *end = NULL;
    *seconds = strtod(text, &end);
    if (*end || !(*seconds >= 0.1 && *seconds <= 1e9))
        return FAIL(error, GRIDD_EINVAL, "--idle-exit is '%s'; it must be a number of seconds, 0.1 or more", text);
    return GRIDD_OK;
}

static gridd_status parse_size(const char *text, size_t *bytes, struct error *error) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double size = strtod(text, &end);
    const bool has_number = end > text;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end++;
    }
    if (!has_number || !(size >= 0 && size < 0x1p62) ||
        (*end && strcasecmp(end, "B") != 0 && strcasecmp(end, "iB") != 0))
        return FAIL(error, GRIDD_EINVAL, "--max-pinned is '%s'; it must be a size such as 0, 512M or 16G", text);
    *bytes = (size_t)size;
    return GRIDD_OK;
}

gridd_status config_parse(struct config *config, int argc, char **argv, struct error *error) {
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'},     {"devices", required_argument, NULL, 'd'},
        {"max-pinned", required_argument, NULL, 'p'}, {"trust-network", no_argument, NULL, 't'},
        {"kernels", required_argument, NULL, 'k'},    {"idle-exit", required_argument, NULL, 'i'},
        {"detach", no_argument, NULL, 'b'},           {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},          {NULL, 0, NULL, 0}};
    const char *urls[MAX_ADDRESSES] = {WIRE_NODE_URL};
    bool trust_network = false;
    *config = (struct config){.devices = "auto", .max_pinned_bytes = host_memory_bytes() / 4};
    for (int option = 0; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        switch (option) {
        case 'l':
            if (config->address_count == MAX_ADDRESSES)
                return FAIL(error, GRIDD_EINVAL, "--listen may be given %d times at most", MAX_ADDRESSES);
            urls[config->address_count++] = optarg;
            break;
        case 'd':
            if (!devices_list_valid(optarg))
                return FAIL(error, GRIDD_EINVAL,
                            "--devices is '%s'; it must be auto, or a list such as cuda:0,cpu that names each once",
                            optarg);
            config->devices = optarg;
            break;
        case 'k':
            TRY(parse_level(optarg, &config->level, error));
            break;
        case 'i':
            TRY(parse_seconds(optarg, &config->idle_exit_seconds, error));
            break;
        case 'p':
            TRY(parse_size(optarg, &config->max_pinned_bytes, error));
            break;
        case 't':
            trust_network = true;
            break;
        case 'b':
            config->detach = true;
            break;
        case 'h':
            config->help = true;
            break;
        case 'v':
            config->version = true;
            break;
        case ':':
            return FAIL(error, GRIDD_EINVAL, "%s needs a value", argv[optind - 1]);
        default:
            return FAIL(error, GRIDD_EINVAL, "unknown option '%s'", argv[optind > 1 ? optind - 1 : 1]);
        }
    }
    if (optind < argc)
        return FAIL(error, GRIDD_EINVAL, "unexpected argument '%s'", argv[optind]);
    if (config->address_count == 0)
        config->address_count = 1;
    for (int i = 0; i < config->address_count; i++)
        TRY(address_parse(&config->addresses[i], urls[i], trust_network, error));
    return GRIDD_OK;
}
