/* Evaluates one expression for each line of its input, and prints each result as a line of JSON.
 * A line's words are in base64: the expression, then for each variable its name and an expression for its value. */
#include "cel/cel.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_value(struct cel_value value);

static void print_text(const char *kind, struct cel_value value)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)value.text, value.count);
    printf("[\"%s\",\"%s\"]", kind, encoded);
}

static void print_container(struct cel_value value)
{
    printf("[\"%s\",[", value.kind == CEL_MAP ? "map" : "list");
    for (uint32_t i = 0; i < value.count; i++) {
        printf("%s", i ? "," : "");
        if (value.kind == CEL_MAP) {
            print_value(value.entries[i].key);
            printf(",");
        }
        print_value(value.kind == CEL_MAP ? value.entries[i].value : value.items[i]);
    }
    printf("]]");
}

static void print_value(struct cel_value value)
{
    switch (value.kind) {
    case CEL_NULL: printf("[\"null\",null]"); break;
    case CEL_BOOL: printf("[\"bool\",%s]", value.boolean ? "true" : "false"); break;
    case CEL_INT: printf("[\"int64\",%" PRId64 "]", value.integer); break;
    case CEL_UINT: printf("[\"uint64\",%" PRIu64 "]", value.natural); break;
    case CEL_DOUBLE: printf("[\"double\",\"%.17g\"]", value.real); break;
    case CEL_STRING: print_text("string", value); break;
    case CEL_BYTES: print_text("bytes", value); break;
    case CEL_TYPE: print_text("type", value); break;
    case CEL_ERROR: print_text("error", value); break;
    case CEL_LIST:
    case CEL_MAP: print_container(value); break;
    default: printf("[\"other\",%d]", value.kind);
    }
}

static struct cel_value decode(char *word)
{
    gsize length;
    g_base64_decode_inplace(word, &length);
    word[length] = 0;
    return (struct cel_value){CEL_STRING, length, .text = word};
}

static struct cel_value run(struct arena *arena, struct cel_value text, const struct cel_variable *variables,
                            uint32_t count)
{
    const char *error;
    const struct cel_program *program = cel_compile_sized(arena, text.text, text.count, &error);
    if (!program)
        return (struct cel_value){CEL_ERROR, strlen(error), .text = error};
    return cel_evaluate(program, variables, count, arena);
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 1) {
        g_autoptr(owned_arena) arena = arena_create();
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", -1);
        SLICE(struct cel_variable) variables = {0};
        for (char **word = words + 1; word[0] && word[1]; word += 2)
            *SLICE_APPEND(arena, variables) =
                (struct cel_variable){decode(word[0]).text, run(arena, decode(word[1]), NULL, 0)};
        print_value(run(arena, decode(words[0]), variables.items, variables.count));
        printf("\n");
    }
    free(line);
    return 0;
}
