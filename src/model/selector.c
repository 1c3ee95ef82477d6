#include "model/selector.h"

#include "base/hash.h"

const struct label *labels_find(labels list, symbol key)
{
    SLICE_FOR_EACH (label, list)
        if (label->key == key)
            return label;
    return NULL;
}

bool symbols_contain(symbols list, symbol name)
{
    SLICE_FOR_EACH (item, list)
        if (*item == name)
            return true;
    return false;
}

static bool read_integer(symbol text, int64_t *value)
{
    return g_ascii_string_to_signed(symbol_text(text), 10, INT64_MIN, INT64_MAX, value, NULL);
}

bool value_is_greater(symbol a, symbol b)
{
    int64_t first, second;
    return read_integer(a, &first) && read_integer(b, &second) && first > second;
}

static bool is_beyond(const struct requirement *requirement, symbol value)
{
    if (requirement->values.count != 1)
        return false;
    symbol bound = requirement->values.items[0];
    return requirement->op == MATCH_GREATER ? value_is_greater(value, bound) : value_is_greater(bound, value);
}

static bool requirement_matches(const struct requirement *requirement, const struct label *label)
{
    switch (requirement->op) {
    case MATCH_IN: return label && symbols_contain(requirement->values, label->value);
    case MATCH_NOT_IN: return !label || !symbols_contain(requirement->values, label->value);
    case MATCH_EXISTS: return label;
    case MATCH_DOES_NOT_EXIST: return !label;
    case MATCH_GREATER:
    case MATCH_LESS: return label && is_beyond(requirement, label->value);
    }
    return false;
}

bool requirements_match(requirements all, labels list)
{
    SLICE_FOR_EACH (requirement, all)
        if (!requirement_matches(requirement, labels_find(list, requirement->key)))
            return false;
    return true;
}

bool selector_matches(const struct selector *selector, labels list)
{
    return selector->present && requirements_match(selector->all, list);
}

bool node_term_matches(const struct node_term *term, symbol node_name, labels list)
{
    if (term->on_labels.count + term->on_name.count == 0)
        return false;
    SLICE_FOR_EACH (requirement, term->on_name)
        if (node_name && !requirement_matches(requirement, &(struct label){.value = node_name}))
            return false;
    return requirements_match(term->on_labels, list);
}

bool node_selector_matches(const struct node_selector *selector, symbol node_name, labels list)
{
    SLICE_FOR_EACH (term, selector->any)
        if (node_term_matches(term, node_name, list))
            return true;
    return !selector->present;
}

uint64_t labels_fold(uint64_t digest, labels list)
{
    uint64_t sum = 0;
    SLICE_FOR_EACH (label, list)
        sum += hash_fold(label->key, label->value);
    return hash_fold(digest, sum);
}

uint64_t symbols_fold(uint64_t digest, symbols list)
{
    return hash_fold(digest, list.count ? hash_bytes(list.items, list.count * sizeof *list.items) : 0);
}

uint64_t requirements_fold(uint64_t digest, requirements all)
{
    SLICE_FOR_EACH (requirement, all)
        digest =
            symbols_fold(hash_fold(digest, (uint64_t)requirement->key << 8 | requirement->op), requirement->values);
    return hash_fold(digest, all.count);
}
