#include "jobs/job_keys.h"

#include "blame.h"
#include "jobs/parameter.h"
#include "json_fields.h"
#include "nearest.h"

#include <stdlib.h>

static const struct form {
    const char *noun, *keys[4], *example_output;
} forms[] = {[LONE_JOB] = {"a job", {"op", "params", "inputs", "outputs"}, "y.npy"},
             [PROGRAM] = {"a program", {"inputs", "steps", "repeat", "outputs"}, "y.npy"},
             [STEP] = {"a step", {"op", "params", "inputs", "outputs"}, "u"}};

static const struct role {
    const char *key, *noun;
} roles[] = {{"params", "parameter"}, {"inputs", "input"}, {"outputs", "output"}};

enum { PARAMS, INPUTS, OUTPUTS, ROLE_COUNT };

static const char *key_as_typed(json_t *object, const char *key) {
    const char *typed;
    json_t *value;
    json_object_foreach(object, typed, value) {
        if (same_name(typed, key))
            return typed;
    }
    return NULL;
}

struct member member_of(const struct document *document, json_t *object, const char *key) {
    const char *typed = key_as_typed(object, key);
    json_t *value = typed ? json_object_get(object, typed) : NULL;
    return (struct member){json_is_null(value) ? NULL : value, line_of(document, object, typed)};
}

json_t *blame_member(const struct document *document, json_t *object, const char *key) {
    const struct member member = member_of(document, object, key);
    blame_line(member.line);
    return member.value;
}

outcome check_not_repeated(const struct document *document, json_t *object, const char *key) {
    const char *first = key_as_typed(object, key);
    blame_line(line_of(document, object, key));
    if (strcmp(first, key) == 0)
        return DONE;
    return fail("\"%.100s\" is a duplicate of \"%.100s\" on line %zu; give it once", key, first,
                line_of(document, object, first));
}

/* Where an operation has `key` in another role than the one it was given in, or NULL. */
static const struct role *role_of(const json_t *operation, const char *key) {
    for (const struct role *role = roles; role < roles + ROLE_COUNT; role++)
        if (known_name(key, json_object_get(operation, role->key)))
            return role;
    return NULL;
}

static outcome refuse_key(const char *key, enum job_form form, const json_t *keys, const json_t *operation) {
    const struct role *role = role_of(operation, key);
    if (role)
        return fail("unknown key \"%s\"; that %s goes inside \"%s\"", key, role->noun, role->key);
    if (same_name(key, "repeat"))
        return fail("unknown key \"%s\"; it goes beside a list of \"steps\"", key);
    if (form == PROGRAM && (same_name(key, "op") || same_name(key, "params")))
        return fail("unknown key \"%s\"; in a program it goes inside each of the \"steps\"", key);
    return refuse_unknown(key, keys, "unknown key \"%.100s\" in %s", key, forms[form].noun);
}

static outcome check_keys(const struct document *document, json_t *object, enum job_form form,
                          const json_t *operation) {
    const char *const *names = forms[form].keys;
    json_t *keys = json_pack("[ssss]", names[0], names[1], names[2], names[3]), *value;
    const char *key;
    outcome result = DONE;
    if (form == LONE_JOB)
        json_array_append_new(keys, json_string("steps")); /* for a program in which it is misspelt */
    json_object_foreach(object, key, value) {
        result = check_not_repeated(document, object, key);
        if (result == DONE && !known_name(key, keys))
            result = refuse_key(key, form, keys, operation);
        if (result != DONE)
            break;
    }
    json_decref(keys);
    return result;
}

static const json_t *operation_of(const struct document *document, json_t *object, const json_t *operations) {
    const char *typed = json_string_value(member_of(document, object, "op").value);
    const char *name = typed ? known_name(typed, operations) : NULL;
    return name ? entry_named(operations, name) : NULL;
}

outcome check_form(const struct document *document, json_t *object, enum job_form form, const json_t *operations) {
    const struct form *known = &forms[form];
    if (!json_is_object(object))
        return fail("%s is an object with \"%s\", \"%s\", \"%s\" and \"%s\"", known->noun, known->keys[0],
                    known->keys[1], known->keys[2], known->keys[3]);
    if (check_keys(document, object, form, operation_of(document, object, operations)) != DONE)
        return FAILED;
    for (const struct role *role = roles; role < roles + ROLE_COUNT; role++) {
        const json_t *names = blame_member(document, object, role->key);
        if (names && !json_is_object(names))
            return fail("\"%s\" must be an object, {\"name\": ...}", role->key);
        if (json_object_size(names) > MOST_NAMES)
            return fail("\"%s\" has %zu names; the limit is %d", role->key, json_object_size(names), MOST_NAMES);
    }
    if (form != PROGRAM && !json_is_string(blame_member(document, object, "op")))
        return fail("\"op\" must give an operation's name in quotes; see `gridctl ops`");
    if (json_object_size(blame_member(document, object, "outputs")) == 0)
        return fail("\"outputs\" must name at least one %s, such as {\"y\": \"%s\"}", form == STEP ? "array" : "file",
                    known->example_output);
    return DONE;
}

static outcome refuse_argument(const struct step *step, int role, const char *key) {
    const char *op = text_field(step->operation, "name");
    const struct role *other = role_of(step->operation, key);
    if (other)
        return fail("%s has no %s \"%s\"; that %s goes inside \"%s\"", op, roles[role].noun, key, other->noun,
                    other->key);
    return refuse_unknown(key, json_object_get(step->operation, roles[role].key), "%s has no %s \"%.100s\"", op,
                          roles[role].noun, key);
}

static outcome read_argument(struct step *step, int role, const char *key, json_t *given, size_t line) {
    const json_t *described = json_object_get(step->operation, roles[role].key);
    const char *name = known_name(key, described);
    if (!name)
        return refuse_argument(step, role, key);
    if (json_is_null(given) && role != OUTPUTS)
        return DONE;
    char *label = new_text("%s%s", role == OUTPUTS ? "output " : "", name);
    json_object_set_new(step->lines, label, json_integer((json_int_t)line));
    free(label);
    if (role != PARAMS)
        return json_object_set(role == INPUTS ? step->inputs : step->outputs, name, given) == 0 ? DONE : FAILED;
    json_t *value = NULL;
    const outcome result = json_from_job_file(entry_named(described, name), given, &value);
    json_object_set_new(step->params, name, value);
    return result;
}

outcome read_step(const struct document *document, json_t *object, const json_t *operations, struct job *job) {
    const json_t *operation = operation_of(document, object, operations);
    const char *typed = json_string_value(blame_member(document, object, "op"));
    if (!operation)
        return refuse_unknown(typed, operations, "there is no operation \"%.100s\"", typed);
    struct step *step = add_step(job, operation);
    step->line = member_of(document, object, "op").line;
    for (int role = 0; role < ROLE_COUNT; role++) {
        json_t *arguments = member_of(document, object, roles[role].key).value, *value;
        const char *key;
        json_object_foreach(arguments, key, value) {
            if (check_not_repeated(document, arguments, key) != DONE ||
                read_argument(step, role, key, value, line_of(document, arguments, key)) != DONE)
                return FAILED;
        }
    }
    return DONE;
}
