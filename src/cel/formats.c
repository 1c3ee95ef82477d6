/* Kubernetes' named formats, as in format.dns1123Label().validate(text). The complaints are in our own words. */
#include "cel/internal.h"

#define LABEL "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
#define SUBDOMAIN LABEL "(\\." LABEL ")*"
#define LETTER_LABEL "[a-z]([-a-z0-9]*[a-z0-9])?"
#define NAME "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
#define BASE64 "[A-Za-z0-9+/]"

enum { LABEL_BYTES_MAX = 63, SUBDOMAIN_BYTES_MAX = 253 };

static bool is_label(struct cel_run *run, struct cel_value text)
{
    return text.count <= LABEL_BYTES_MAX && cel_matches(run, "^" LABEL "$", text);
}

static bool is_subdomain(struct cel_run *run, struct cel_value text)
{
    return text.count <= SUBDOMAIN_BYTES_MAX && cel_matches(run, "^" SUBDOMAIN "$", text);
}

static bool is_letter_label(struct cel_run *run, struct cel_value text)
{
    return text.count <= LABEL_BYTES_MAX && cel_matches(run, "^" LETTER_LABEL "$", text);
}

static bool is_label_value(struct cel_run *run, struct cel_value text)
{
    return text.count <= LABEL_BYTES_MAX && cel_matches(run, "^(" NAME ")?$", text);
}

static bool is_qualified_name(struct cel_run *run, struct cel_value text)
{
    const char *slash = memchr(text.text, '/', text.count);
    struct cel_value name = slash ? cel_text(slash + 1, text.text + text.count - slash - 1) : text;
    return name.count && is_label_value(run, name) &&
           (!slash || is_subdomain(run, cel_text(text.text, slash - text.text)));
}

static bool is_uri(struct cel_run *run, struct cel_value text)
{
    return cel_parse_url(run, text).kind == CEL_URL;
}

static bool is_uuid(struct cel_run *run, struct cel_value text)
{
    return cel_matches(run, "(?i)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$", text);
}

static bool is_base64(struct cel_run *run, struct cel_value text)
{
    return text.count % 4 == 0 && cel_matches(run, "^" BASE64 "+=?=?$", text);
}

static bool is_datetime(struct cel_run *run, struct cel_value text)
{
    g_autofree char *upper = g_ascii_strup(text.text, text.count);
    return !memchr(text.text, 0, text.count) && cel_parse_timestamp(run, cel_string(upper)).kind == CEL_TIMESTAMP;
}

static bool is_date(struct cel_run *run, struct cel_value text)
{
    g_autoptr(GString) midnight = g_string_append(g_string_new_len(text.text, text.count), "T00:00:00Z");
    return cel_parse_timestamp(run, cel_text(midnight->str, midnight->len)).kind == CEL_TIMESTAMP;
}

enum {
    DNS_LABEL,
    DNS_SUBDOMAIN,
    DNS_1035,
    LABEL_PREFIX,
    SUBDOMAIN_PREFIX,
    DNS_1035_PREFIX,
    QUALIFIED,
    VALUE,
    URI,
    UUID,
    BYTE,
    DATE,
    DATETIME
};

static const struct format {
    const char *name;
    bool (*accepts)(struct cel_run *run, struct cel_value text);
    bool prefix; /* It may end in a dash, since more will follow. */
} formats[] = {
    [DNS_LABEL] = {"dns1123Label", is_label},
    [DNS_SUBDOMAIN] = {"dns1123Subdomain", is_subdomain},
    [DNS_1035] = {"dns1035Label", is_letter_label},
    [LABEL_PREFIX] = {"dns1123LabelPrefix", is_label, true},
    [SUBDOMAIN_PREFIX] = {"dns1123SubdomainPrefix", is_subdomain, true},
    [DNS_1035_PREFIX] = {"dns1035LabelPrefix", is_letter_label, true},
    [QUALIFIED] = {"qualifiedName", is_qualified_name},
    [VALUE] = {"labelValue", is_label_value},
    [URI] = {"uri", is_uri},
    [UUID] = {"uuid", is_uuid},
    [BYTE] = {"byte", is_base64},
    [DATE] = {"date", is_date},
    [DATETIME] = {"datetime", is_datetime},
};

static const struct format *find(struct cel_value name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (cel_text_is(name, formats[i].name))
            return &formats[i];
    return NULL;
}

static struct cel_value as_value(const struct format *format)
{
    return (struct cel_value){CEL_FORMAT, strlen(format->name), .text = format->name};
}

static struct cel_value get(const struct cel_call *call)
{
    return as_value(&formats[call->variant]);
}

static struct cel_value named(const struct cel_call *call)
{
    const struct format *format = find(call->args[0]);
    return format ? cel_some(call->run, as_value(format)) : cel_none();
}

static struct cel_value validate(const struct cel_call *call)
{
    const struct format *format = find(call->args[0]);
    g_autoptr(GString) text = g_string_new_len(call->args[1].text, call->args[1].count);
    if (format->prefix && text->len > 1 && text->str[text->len - 1] == '-')
        text->str[text->len - 1] = 'a';
    if (format->accepts(call->run, cel_text(text->str, text->len)))
        return cel_none();
    g_string_printf(text, "not a valid %s", format->name);
    struct cel_builder complaints = {CEL_LIST};
    cel_add_item(call->run, &complaints, cel_copy_string(call->run, text->str));
    return cel_some(call->run, cel_built(&complaints));
}

const struct cel_overload cel_formats[] = {
    {"format.named", "s", named},
    {"validate", ".Fs", validate},
    {"format.dns1123Label", "", get, DNS_LABEL},
    {"format.dns1123Subdomain", "", get, DNS_SUBDOMAIN},
    {"format.dns1035Label", "", get, DNS_1035},
    {"format.dns1123LabelPrefix", "", get, LABEL_PREFIX},
    {"format.dns1123SubdomainPrefix", "", get, SUBDOMAIN_PREFIX},
    {"format.dns1035LabelPrefix", "", get, DNS_1035_PREFIX},
    {"format.qualifiedName", "", get, QUALIFIED},
    {"format.labelValue", "", get, VALUE},
    {"format.uri", "", get, URI},
    {"format.uuid", "", get, UUID},
    {"format.byte", "", get, BYTE},
    {"format.date", "", get, DATE},
    {"format.datetime", "", get, DATETIME},
    {0},
};
