#include "words.h"

#include <string.h>
#include <strings.h>

static bool ends_flags(const char *word) {
    return strcmp(word, "--") == 0;
}

static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] != '\0';
}

static const char *remove_word(struct words *words, int at) {
    const char *word = words->word[at];
    words->count--;
    for (int i = at; i < words->count; i++)
        words->word[i] = words->word[i + 1];
    return word;
}

/* What follows the flag's name in `word`, "" or "=VALUE"; NULL if the word is not this flag. */
static const char *after_name(const char *word, const char *name, char letter) {
    if (letter && word[0] == '-' && word[1] == letter)
        word += 2;
    else if (strncmp(word, "--", 2) != 0)
        return NULL;
    else
        for (word += 2; *name; word++, name++)
            if ((*word == '_' ? '-' : *word) != (*name == '_' ? '-' : *name))
                return NULL;
    return *word == '\0' || *word == '=' ? word : NULL;
}

static int find_flag(const struct words *words, const char *name, char letter) {
    for (int at = 0; at < words->count && !ends_flags(words->word[at]); at++)
        if (after_name(words->word[at], name, letter))
            return at;
    return -1;
}

static void misused(struct words *words, const char *flag, const char *how) {
    if (words->verdict == DONE)
        words->verdict = wrong_usage("%.*s %s", (int)strcspn(flag, "="), flag, how);
}

static const char *remove_flag(struct words *words, int at, const char *name, char letter) {
    const char *flag = remove_word(words, at);
    if (find_flag(words, name, letter) >= 0)
        misused(words, flag, "is given twice");
    return flag;
}

const char *take_value(struct words *words, const char *name, char letter) {
    const int at = find_flag(words, name, letter);
    if (at < 0)
        return NULL;
    const char *flag = remove_flag(words, at, name, letter);
    const char *rest = after_name(flag, name, letter);
    const char *value = "";
    if (*rest == '=')
        value = rest + 1;
    else if (at < words->count && strncmp(words->word[at], "--", 2) != 0 && strcmp(words->word[at], "-o") != 0)
        value = remove_word(words, at);
    if (*value)
        return value;
    misused(words, flag, "needs a value");
    return NULL;
}

bool take_truth(struct words *words, const char *name, char letter, bool *on) {
    const int at = find_flag(words, name, letter);
    if (at < 0)
        return false;
    const char *flag = remove_flag(words, at, name, letter);
    const char *rest = after_name(flag, name, letter);
    *on = *rest == '\0' || strcasecmp(rest, "=true") == 0;
    if (!*on && strcasecmp(rest, "=false") != 0)
        misused(words, flag, "stands alone, or takes =true or =false");
    return true;
}

bool take_switch(struct words *words, const char *name, char letter) {
    bool on = false;
    return take_truth(words, name, letter, &on) && on;
}

const char *take_positional(struct words *words) {
    if (words->count > 1 && ends_flags(words->word[0]))
        return remove_word(words, 1);
    return words->count > 0 && !is_flag(words->word[0]) ? remove_word(words, 0) : NULL;
}

outcome finish_words(struct words *words, const char *command) {
    if (words->verdict != DONE)
        return words->verdict;
    if (words->count > 0 && is_flag(words->word[0]) && !ends_flags(words->word[0]))
        return wrong_usage("%s has no option %.*s; see `gridctl help %s`", command, (int)strcspn(words->word[0], "="),
                           words->word[0], command);
    const char *surplus = take_positional(words);
    return surplus ? wrong_usage("%s does not expect \"%s\"; see `gridctl help %s`", command, surplus, command) : DONE;
}
