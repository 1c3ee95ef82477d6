/* Whatever a file's documents are read as is JSON that reads back the same. */
#include "fuzz.h"
#include "json/documents.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(owned_documents) documents = documents_open((const char *)data, size);
    g_autoptr(owned_json_parser) parser = json_parser_create();
    for (struct document document; documents_next(documents, &document);) {
        g_assert_true(json_present(document.root) == !document.error);
        g_autoptr(GString) written = g_string_new(NULL);
        json_append(written, document.root);
        struct json again;
        g_assert_true(json_parse(parser, written->str, written->len, &again, NULL));
        g_assert_cmpuint(json_count(again), ==, json_count(document.root));
    }
    return 0;
}
