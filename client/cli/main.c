/* gridctl: takes the global options and hands the rest of the line to a command. */
#include "bench/bench.h"
#include "help.h"
#include "jobs/job.h"
#include "json_fields.h"
#include "operations_json.h"
#include "status.h"

#include <errno.h>
#include <stdlib.h>

static const struct command {
    const char *name;
    outcome (*run)(struct words *words, const struct destination *destination);
} commands[] = {{"run", run_command}, {"status", status_command}, {"bench", bench_command}};

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}

static outcome unknown_command(const char *name) {
    return wrong_usage("\"%s\" is no command or operation; see `gridctl help` and `gridctl ops`", name);
}

static outcome show_help(const json_t *operations, const char *topic) {
    if (topic && entry_named(operations, topic))
        print_operation_help(entry_named(operations, topic));
    else if (!topic || find_command(topic) || strcmp(topic, "ops") == 0 || strcmp(topic, "help") == 0)
        print_usage(stdout);
    else
        return unknown_command(topic);
    return DONE;
}

static outcome help_command(struct words *words, const json_t *operations) {
    const char *topic = take_positional(words);
    const outcome result = finish_words(words, "help");
    return result == DONE ? show_help(operations, topic) : result;
}

static outcome ops_command(struct words *words, const json_t *operations) {
    const bool as_json = take_switch(words, "json", 0);
    const outcome result = finish_words(words, "ops");
    if (result == DONE)
        (as_json ? print_json : print_operations)(operations);
    return result;
}

static outcome dispatch(struct words *words, const json_t *operations) {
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
        return show_help(operations, name);
    if (!name) {
        if (words->count > 0)
            say("expected a command before %s", words->word[0]);
        print_usage(stderr);
        return WRONG_USAGE;
    }
    if (strcmp(name, "help") == 0)
        return help_command(words, operations);
    if (strcmp(name, "ops") == 0)
        return ops_command(words, operations);
    const struct command *command = find_command(name);
    if (command)
        return command->run(words, &destination);
    const json_t *operation = entry_named(operations, name);
    return operation ? operation_command(operation, words, &destination) : unknown_command(name);
}

static void *allocate_json(size_t bytes) {
    return need(malloc(bytes));
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(allocate_json, free);
    json_t *operations = need(json_loads(operations_json, 0, NULL));
    struct words words = {argv + 1, argc - 1, DONE};
    outcome result = dispatch(&words, operations);
    json_decref(operations);
    if ((fflush(stdout) != 0 || ferror(stdout)) && result == DONE)
        result = fail("cannot write to standard output: %s", strerror(errno));
    return (int)result;
}
