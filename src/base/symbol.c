#include "base/symbol.h"

#include "base/hash.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

struct entry {
    uint32_t references;
    symbol name;
    char text[];
};

static struct {
    GHashTable *texts;  /* A set of entry->text. */
    GPtrArray *entries; /* By symbol; NULL where released. */
    GArray *released;   /* Numbers to use again. */
} table;

static struct entry *entry_of(symbol name)
{
    assert(name < table.entries->len && table.entries->pdata[name]);
    return table.entries->pdata[name];
}

symbol symbol_find(const char *text)
{
    const char *found = text && *text && table.texts ? g_hash_table_lookup(table.texts, text) : NULL;
    return found ? ((const struct entry *)(found - offsetof(struct entry, text)))->name : SYMBOL_NONE;
}

static symbol take_number(void)
{
    if (!table.texts) {
        table.texts = g_hash_table_new(hash_string, g_str_equal);
        table.entries = g_ptr_array_new();
        table.released = g_array_new(false, false, sizeof(symbol));
        g_ptr_array_add(table.entries, NULL); /* SYMBOL_NONE */
    }
    if (table.released->len == 0) {
        g_ptr_array_add(table.entries, NULL);
        return table.entries->len - 1;
    }
    symbol name = g_array_index(table.released, symbol, table.released->len - 1);
    g_array_set_size(table.released, table.released->len - 1);
    return name;
}

symbol symbol_intern(const char *text)
{
    if (!text || !*text)
        return SYMBOL_NONE;
    symbol known = symbol_find(text);
    if (known)
        return symbol_retain(known);

    size_t size = strlen(text) + 1;
    struct entry *entry = g_malloc(sizeof *entry + size);
    entry->references = 1;
    entry->name = take_number();
    memcpy(entry->text, text, size);
    table.entries->pdata[entry->name] = entry;
    g_hash_table_add(table.texts, entry->text);
    return entry->name;
}

symbol symbol_retain(symbol name)
{
    if (name)
        entry_of(name)->references++;
    return name;
}

void symbol_release(symbol name)
{
    if (!name || --entry_of(name)->references > 0)
        return;
    g_hash_table_remove(table.texts, entry_of(name)->text);
    g_clear_pointer(&table.entries->pdata[name], g_free);
    g_array_append_val(table.released, name);
}

const char *symbol_text(symbol name)
{
    return name ? entry_of(name)->text : "";
}

int symbol_compare(symbol a, symbol b)
{
    return a == b ? 0 : strcmp(symbol_text(a), symbol_text(b));
}

size_t symbol_count(void)
{
    return table.texts ? g_hash_table_size(table.texts) : 0;
}
