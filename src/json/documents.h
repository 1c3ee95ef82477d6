/* Reads a file as people save it: YAML or JSON, several documents, concatenated JSON, CRLF, a byte-order mark, UTF-16.
 *
 *     g_autoptr(owned_documents) documents = documents_open(bytes, length);
 *     for (struct document document; documents_next(documents, &document);)
 *         if (document.error) ... else ... document.root ...
 */
#pragma once

#include "json/json.h"

#define DOCUMENTS_BYTES_MAX ((size_t)2 << 30) /* For the limits on YAML, see yaml.h. */

struct documents;

/* All of it lasts until the next call of documents_next. */
struct document {
    struct json root;  /* Absent if there is an error. */
    uint32_t line;     /* Where its content begins, from 1. */
    const char *error; /* NULL, or place and cause: "line 7, column 3: did not find expected key". */
};

struct documents *documents_open(const char *bytes, size_t length); /* Borrows the bytes until it is closed. */
void documents_close(struct documents *documents);                  /* Accepts NULL. */
typedef struct documents owned_documents;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_documents, documents_close)

/* False at the end. Empty documents are skipped, and a bad one does not hide those after the next `---`. */
bool documents_next(struct documents *documents, struct document *document);

/* For a file that holds one document, or none (then *root is absent). It lasts until `documents` is closed. */
bool documents_only(struct documents *documents, struct json *root, GError **error);

/* UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 with one. The result may borrow the bytes. NULL on
 * failure. */
GBytes *documents_decode_text(const char *bytes, size_t length, GError **error);
