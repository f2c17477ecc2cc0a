#include "interrupts.h"

#include "progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* A handler may run on any of the library's threads. A positive state is the number of the signal that waits. */
enum { FREE = 0, HELD = -1, LEAVING = -2 };
static atomic_int state;
static const char *farewell;

/* Ending by the signal itself tells a shell to stop its loop too. */
static void leave(int number) {
    wipe_progress();
    if (farewell)
        (void)!write(STDOUT_FILENO, farewell, strlen(farewell));
    signal(number, SIG_DFL);
    raise(number);
}

static void on_signal(int number) {
    for (int seen = state; seen == FREE || seen == HELD;) {
        if (atomic_compare_exchange_strong(&state, &seen, seen == HELD ? number : LEAVING)) {
            if (seen == FREE)
                leave(number);
            return;
        }
    }
}

void catch_interrupts(const char *last_words) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    farewell = last_words;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

void hold_interrupts(void) {
    int expected = FREE;
    if (!atomic_compare_exchange_strong(&state, &expected, HELD))
        for (;;)
            pause();
}

void release_interrupts(void) {
    int waiting = HELD;
    if (!atomic_compare_exchange_strong(&state, &waiting, FREE))
        leave(waiting);
}

bool interrupt_is_waiting(void) {
    return state > 0;
}
