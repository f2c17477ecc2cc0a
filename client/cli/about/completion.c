#include "completion.h"

#include "completion_scripts.h"
#include "flags.h"
#include "json_fields.h"
#include "nearest.h"

#include <stdlib.h>

static const struct {
    const char *shell;
    const unsigned char *script;
} scripts[] = {{"bash", script_for_bash}, {"zsh", script_for_zsh}, {"fish", script_for_fish}};

enum { SHELL_COUNT = sizeof scripts / sizeof *scripts };

outcome completion_command(struct words *words, const struct destination *destination) {
    (void)destination;
    const char *shell = take_positional(words);
    const outcome result = finish_words(words, "completion");
    if (result != DONE)
        return result;
    for (int i = 0; shell && i < SHELL_COUNT; i++) {
        if (same_name(shell, scripts[i].shell)) {
            fputs((const char *)scripts[i].script, stdout);
            return DONE;
        }
    }
    return wrong_usage("completion needs a shell: bash, zsh or fish");
}

/* What the words before the last have settled. */
struct line {
    json_t *flags;           /* all that may follow */
    const json_t *open_flag; /* whose value comes next */
    const char *name;        /* of the command or operation */
    int operands;
    bool flags_ended;
};

/* Frees `groups`. */
static void allow(struct line *line, json_t *groups) {
    for (size_t i = 0; i < json_array_size(groups); i++)
        json_array_extend(line->flags, json_object_get(json_array_get(groups, i), "flags"));
    json_decref(groups);
}

static const json_t *find_flag(const struct line *line, const char *word, size_t length) {
    char *name = need(strndup(word, length));
    const json_t *found = NULL, *flag;
    size_t i;
    json_array_foreach(line->flags, i, flag) {
        if (same_name(name, text_field(flag, "name")) || field_is(flag, "letter", name))
            found = flag;
    }
    free(name);
    return found;
}

static void read_word(struct line *line, const char *word) {
    if (line->open_flag) {
        line->open_flag = NULL;
    } else if (word[0] == '-' && word[1] && !line->flags_ended) {
        const json_t *flag = find_flag(line, word, strlen(word));
        line->open_flag = json_object_get(flag, "value") ? flag : NULL;
        line->flags_ended = strcmp(word, "--") == 0;
    } else if (line->name) {
        line->operands++;
    } else {
        const struct command *command = find_command(line->name = word);
        const json_t *operation = entry_named(operations(), word);
        if (command || operation)
            allow(line, command ? command_flags(command) : operation_flags(operation));
        if (operation || (command && command->operands == JOB_FILE_OPERAND))
            allow(line, job_flags());
    }
}

/* The first `kept` bytes of `word` stay, and the rest must begin `candidate`. */
static void offer(const char *word, size_t kept, const char *candidate, const char *description) {
    if (strncmp(candidate, word + kept, strlen(word + kept)) == 0)
        printf("%.*s%s\t%s\n", (int)kept, word, candidate, description);
}

/* Frees `entries`. */
static void offer_named(const char *word, json_t *entries, const char *description_key) {
    for (size_t i = 0; i < json_array_size(entries); i++)
        offer(word, 0, text_field(json_array_get(entries, i), "name"),
              text_field(json_array_get(entries, i), description_key));
    json_decref(entries);
}

/* The value begins `start` bytes into `word`. */
static void offer_values(const json_t *flag, const char *word, size_t start) {
    const json_t *choices = json_object_get(flag, "choices");
    const char *comma = strrchr(word + start, ',');
    if (field_is(flag, "value", "FILE"))
        puts(":files");
    if (field_is(flag, "value", "DIR"))
        puts(":folders");
    for (size_t i = 0; i < json_array_size(choices); i++)
        offer(word, comma ? (size_t)(comma + 1 - word) : start, json_string_value(json_array_get(choices, i)), "");
}

static void offer_operands(const struct line *line, const char *word) {
    const struct command *command = line->name ? find_command(line->name) : NULL;
    const enum operands wanted = command && line->operands == 0 ? command->operands : OTHER_OPERANDS;
    if (!line->name || wanted == TOPIC_OPERAND)
        offer_named(word, command_names(), "summary");
    else if (wanted == JOB_FILE_OPERAND || entry_named(operations(), line->name))
        puts(":files");
    for (int i = 0; wanted == SHELL_OPERAND && i < SHELL_COUNT; i++)
        offer(word, 0, scripts[i].shell, "");
}

outcome print_completions(struct words *words) {
    struct line line = {.flags = json_array()};
    allow(&line, global_flags());
    const char *word = take_positional(words);
    for (const char *next = NULL; word && (next = take_positional(words)); word = next)
        read_word(&line, word);
    word = word ? word : "";

    const size_t name_length = strcspn(word, "=");
    if (line.open_flag)
        offer_values(line.open_flag, word, 0);
    else if (word[0] != '-' || line.flags_ended)
        offer_operands(&line, word);
    else if (word[name_length])
        offer_values(find_flag(&line, word, name_length), word, name_length + 1);
    else
        offer_named(word, json_incref(line.flags), "doc");
    json_decref(line.flags);
    return DONE;
}
