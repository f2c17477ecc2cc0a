#include "bench/children.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void start_child(const struct destination *destination, const char *role, struct child *child) {
    const char *arguments[] = {"gridctl",
                               "bench",
                               ("--" CHILD_FLAG),
                               role,
                               "--device",
                               destination->device,
                               destination->url ? "--url" : NULL,
                               destination->url,
                               NULL};
    int ends[2];
    *child = (struct child){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        say("cannot start another process: %s", strerror(errno));
        return;
    }
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    char *program = need(realpath("/proc/self/exe", NULL));
    const int result = posix_spawn(&child->pid, program, &files, NULL, (char *const *)arguments, environ);
    if (result != 0)
        say("cannot start another process: %s", strerror(result));
    free(program);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    child->to = ends[0];
    child->from = need(fdopen(ends[0], "r"));
}

double await_child(const struct child *child) {
    char line[64];
    return child->from && fgets(line, sizeof line, child->from) ? strtod(line, NULL) : NAN;
}

void let_child_go(const struct child *child) {
    if (child->from)
        send(child->to, "\n", 1, MSG_NOSIGNAL);
}

double finish_child(struct child *child, bool wants_figure) {
    const double figure = wants_figure ? await_child(child) : NAN;
    if (child->pid > 0) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    if (child->from)
        fclose(child->from);
    return figure;
}

double run_child(const struct destination *destination, const char *role) {
    struct child child;
    start_child(destination, role, &child);
    await_child(&child);
    let_child_go(&child);
    return finish_child(&child, true);
}

void report_ready_and_wait(double figure) {
    printf("%.17g\n", figure);
    fflush(stdout);
    getchar();
}
