/* gridctl: takes the global options and hands the rest of the line to a command. */
#include "about/completion.h"
#include "about/help.h"
#include "about/manual_page.h"
#include "commands.h"
#include "jobs/job.h"
#include "json_fields.h"

#include <errno.h>
#include <stdlib.h>

static outcome run_named(const char *name, struct words *words, const struct destination *destination) {
    /* These two are for the completion scripts and the build. */
    if (strcmp(name, "__complete") == 0)
        return print_completions(words);
    if (strcmp(name, "__manual") == 0)
        return print_manual_page();
    const struct command *command = find_command(name);
    if (command)
        return command->run(words, destination);
    look_for_operation(name, destination);
    const json_t *operation = entry_named(operations(), name);
    return operation ? operation_command(operation, words, destination) : unknown_command(name);
}

static outcome dispatch(struct words *words) {
    struct destination destination;
    destination.url = take_value(words, "url", 0);
    destination.device = take_value(words, "device", 0);
    const bool wants_version = take_switch(words, "version", 0);
    const bool wants_help = take_switch(words, "help", 'h');
    const char *name = take_positional(words);
    if (words->verdict != DONE)
        return words->verdict;

    if (wants_version) {
        printf("gridctl %s\n", gridd_version());
        return DONE;
    }
    if (wants_help)
        return show_help(name);
    if (name)
        return run_named(name, words, &destination);
    if (words->count > 0)
        say("expected a command before %s", words->word[0]);
    print_usage(stderr);
    return WRONG_USAGE;
}

static void *allocate_json(size_t bytes) {
    return need(malloc(bytes));
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(allocate_json, free);
    struct words words = {argv + 1, argc - 1, DONE};
    outcome result = dispatch(&words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && result == DONE)
        result = fail("cannot write to standard output: %s", strerror(errno));
    return (int)result;
}
