#include "files/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *parent_of(const char *path) {
    char *copy = need(strdup(path));
    char *parent = need(strdup(dirname(copy)));
    free(copy);
    return parent;
}

static outcome cannot_write(const struct output_file *file) {
    return fail("cannot write %s: %s", file->path, strerror(errno));
}

/* As realpath, for a path whose last parts need not exist yet. NULL, with errno set, if it never could. */
static char *resolve(const char *path) {
    char *resolved = realpath(path, NULL);
    if (resolved || errno != ENOENT || strcmp(path, ".") == 0)
        return resolved;
    char *copy = need(strdup(path));
    const char *name = basename(copy);
    char *parent = parent_of(path);
    char *folder = resolve(parent);
    if (folder && strcmp(name, "..") == 0)
        resolved = parent_of(folder);
    else if (folder)
        resolved = strcmp(name, ".") == 0 ? need(strdup(folder))
                                          : new_text("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
    free(folder);
    free(parent);
    free(copy);
    return resolved;
}

/* Whether the nearest folder above `path` that exists takes new files. */
static bool can_create(const char *path) {
    char *copy = need(strdup(path));
    char *folder = dirname(copy);
    while (access(folder, F_OK) != 0 && errno == ENOENT)
        folder = dirname(folder);
    const bool allowed = access(folder, W_OK | X_OK) == 0;
    free(copy);
    return allowed;
}

static outcome plan_output(struct output_file *file) {
    if (choose_array_writer(file->path, &file->write) != DONE)
        return FAILED;
    file->target = resolve(file->path);
    if (!file->target || !can_create(file->target))
        return cannot_write(file);
    struct stat existing;
    if (stat(file->target, &existing) != 0)
        return DONE;
    if (!S_ISREG(existing.st_mode))
        return fail("cannot write %s: it exists and is not a regular file", file->path);
    return access(file->target, W_OK) == 0 ? DONE : cannot_write(file);
}

outcome plan_outputs(struct output_file *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (plan_output(&files[i]) != DONE)
            return FAILED;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(files[earlier].target, files[i].target) == 0)
                return fail("the outputs %s and %s are the same file; give each its own", files[earlier].path,
                            files[i].path);
    }
    return DONE;
}

static bool make_folders_above(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool there = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!there)
            return false;
    }
    return true;
}

/* A file that is replaced keeps its permissions, and a new one gets those that any program would give it. */
static mode_t permissions_for(const char *target) {
    struct stat existing;
    if (stat(target, &existing) == 0)
        return existing.st_mode & 0777;
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static outcome write_draft(struct output_file *file) {
    if (!make_folders_above(file->target))
        return cannot_write(file);
    char *folder = parent_of(file->target);
    char *draft = new_text("%s/.gridctl-XXXXXX", folder);
    free(folder);
    const int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) {
        free(draft);
        return cannot_write(file);
    }
    file->draft = draft;
    (void)fchmod(descriptor, permissions_for(file->target)); /* some file systems have no permissions */
    FILE *stream = need(fdopen(descriptor, "wb"));
    const bool written = file->write(stream, &file->array) && fflush(stream) == 0 && fsync(descriptor) == 0;
    const outcome result = written ? DONE : cannot_write(file);
    return fclose(stream) != 0 && written ? cannot_write(file) : result;
}

static outcome publish(struct output_file *file) {
    if (rename(file->draft, file->target) != 0)
        return cannot_write(file);
    free(file->draft);
    file->draft = NULL;
    return DONE;
}

static volatile sig_atomic_t postponed_signal;

static void postpone(int number) {
    postponed_signal = number;
}

/* Signals that the parent told us to ignore, as nohup does, stay ignored. */
static void handle_stop_signals(void (*handler)(int)) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

outcome save_outputs(struct output_file *files, size_t count) {
    /* A signal must not leave drafts behind, nor come between two renames. */
    handle_stop_signals(postpone);
    signal(SIGXFSZ, SIG_IGN);
    outcome result = DONE;
    for (size_t i = 0; i < count && result == DONE && !postponed_signal; i++)
        result = write_draft(&files[i]);
    if (!postponed_signal)
        for (size_t i = 0; i < count && result == DONE; i++)
            result = publish(&files[i]);
    for (size_t i = 0; i < count; i++)
        if (files[i].draft)
            unlink(files[i].draft);
    handle_stop_signals(SIG_DFL);
    if (postponed_signal)
        raise(postponed_signal);
    return result;
}

void free_outputs(struct output_file *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(files[i].array.data);
        free(files[i].target);
        free(files[i].draft);
    }
}
