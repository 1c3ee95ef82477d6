/* Kubernetes' libraries of IP addresses and networks. They only compute: nothing here touches a network. */
#include "cel/internal.h"

#include <arpa/inet.h>

enum { V4_BYTES = 4, V6_BYTES = 16 };
enum scope { UNSPECIFIED, LOOPBACK, LINK_LOCAL_UNICAST, LINK_LOCAL_MULTICAST, OTHER_MULTICAST, GLOBAL_UNICAST };

struct cel_address {
    uint8_t bytes[V6_BYTES];   /* Zero past `size`. */
    uint8_t size, prefix_bits; /* A single address has a prefix of all its bits. */
};

bool cel_same_address(const struct cel_address *a, const struct cel_address *b)
{
    return a->size == b->size && a->prefix_bits == b->prefix_bits && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static struct cel_value keep(struct cel_run *run, enum cel_kind kind, struct cel_address address)
{
    struct cel_address *copy = CEL_NEW(run, struct cel_address, 1);
    if (!copy)
        return cel_halted(run);
    *copy = address;
    return (struct cel_value){kind, .address = copy};
}

/* An IPv4 address mapped into IPv6 is refused if dotted, and is otherwise that IPv4 address. */
static bool read_address(const char *text, bool network, struct cel_address *address)
{
    struct in6_addr six;
    if (inet_pton(AF_INET, text, address->bytes) == 1) {
        address->size = V4_BYTES;
    } else if (inet_pton(AF_INET6, text, &six) == 1) {
        bool mapped = IN6_IS_ADDR_V4MAPPED(&six);
        if (mapped && (network || strchr(text, '.')))
            return false;
        address->size = mapped ? V4_BYTES : V6_BYTES;
        memcpy(address->bytes, six.s6_addr + V6_BYTES - address->size, address->size);
    }
    address->prefix_bits = 8 * address->size;
    return address->size;
}

static bool read_network(char *text, struct cel_address *address)
{
    char *slash = strchr(text, '/');
    if (!slash || (slash[1] == '0' && slash[2]))
        return false;
    *slash = 0;
    guint64 bits;
    if (!read_address(text, true, address) ||
        !g_ascii_string_to_unsigned(slash + 1, 10, 0, address->prefix_bits, &bits, NULL))
        return false;
    address->prefix_bits = bits;
    return true;
}

static struct cel_value convert(struct cel_run *run, struct cel_value value, enum cel_kind kind)
{
    if (value.kind == kind)
        return value;
    g_autofree char *text = cel_c_string(value);
    struct cel_address address = {0};
    if (!text || !(kind == CEL_IP ? read_address(text, false, &address) : read_network(text, &address)))
        return cel_error(run, "invalid %s: %.*s", kind == CEL_IP ? "IP address" : "CIDR", CEL_QUOTED(value));
    return keep(run, kind, address);
}

struct cel_value cel_address_text(struct cel_run *run, struct cel_value address)
{
    const uint8_t *bytes = address.address->bytes;
    char text[INET6_ADDRSTRLEN + sizeof "/128"];
    inet_ntop(address.address->size == V4_BYTES ? AF_INET : AF_INET6, bytes, text, sizeof text);
    if (address.address->size == V6_BYTES && strchr(text, '.')) /* libc writes ::1.2.3.4, and Go does not. */
        g_snprintf(text, sizeof text, "::%x:%x", bytes[12] << 8 | bytes[13], bytes[14] << 8 | bytes[15]);
    if (address.kind == CEL_CIDR)
        g_snprintf(text + strlen(text), sizeof "/128", "/%d", address.address->prefix_bits);
    cel_charge(run, CEL_SLOW_CALL_STEPS);
    return cel_copy_string(run, text);
}

static struct cel_value parse(const struct cel_call *call)
{
    return convert(call->run, call->args[0], call->variant);
}

static struct cel_value is_valid(const struct cel_call *call)
{
    return cel_bool(parse(call).kind != CEL_ERROR);
}

static struct cel_value is_canonical(const struct cel_call *call)
{
    struct cel_value address = parse(call);
    if (address.kind == CEL_ERROR)
        return address;
    return cel_bool(cel_equal(call->run, cel_address_text(call->run, address), call->args[0]));
}

static struct cel_value family(const struct cel_call *call)
{
    return cel_int(call->args[0].address->size == V4_BYTES ? 4 : 6);
}

static enum scope scope_of_v4(const uint8_t *bytes)
{
    uint32_t address;
    memcpy(&address, bytes, sizeof address);
    address = ntohl(address);
    if (address == INADDR_ANY)
        return UNSPECIFIED;
    if (bytes[0] == IN_LOOPBACKNET)
        return LOOPBACK;
    if (IN_MULTICAST(address) || address == INADDR_BROADCAST)
        return address <= INADDR_MAX_LOCAL_GROUP ? LINK_LOCAL_MULTICAST : OTHER_MULTICAST;
    return bytes[0] == 169 && bytes[1] == 254 ? LINK_LOCAL_UNICAST : GLOBAL_UNICAST;
}

static enum scope scope_of_v6(const uint8_t *bytes)
{
    struct in6_addr address;
    memcpy(&address, bytes, sizeof address);
    if (IN6_IS_ADDR_UNSPECIFIED(&address))
        return UNSPECIFIED;
    if (IN6_IS_ADDR_LOOPBACK(&address))
        return LOOPBACK;
    if (IN6_IS_ADDR_MULTICAST(&address))
        return IN6_IS_ADDR_MC_LINKLOCAL(&address) ? LINK_LOCAL_MULTICAST : OTHER_MULTICAST;
    return IN6_IS_ADDR_LINKLOCAL(&address) ? LINK_LOCAL_UNICAST : GLOBAL_UNICAST;
}

static struct cel_value has_scope(const struct cel_call *call)
{
    const struct cel_address *address = call->args[0].address;
    return cel_bool((int)(address->size == V4_BYTES ? scope_of_v4 : scope_of_v6)(address->bytes) == call->variant);
}

static struct cel_address mask(struct cel_address address, int bits)
{
    address.prefix_bits = bits;
    for (int i = 0; i < address.size; i++, bits -= 8)
        address.bytes[i] &= 0xff00 >> CLAMP(bits, 0, 8);
    return address;
}

static struct cel_value contains(const struct cel_call *call)
{
    struct cel_value other = convert(call->run, call->args[1], call->variant);
    if (other.kind == CEL_ERROR)
        return other;
    int bits = call->args[0].address->prefix_bits;
    struct cel_address outer = mask(*call->args[0].address, bits), inner = mask(*other.address, bits);
    return cel_bool(other.address->prefix_bits >= bits && cel_same_address(&outer, &inner));
}

static struct cel_value masked(const struct cel_call *call)
{
    return keep(call->run, CEL_CIDR, mask(*call->args[0].address, call->args[0].address->prefix_bits));
}

static struct cel_value address_of(const struct cel_call *call)
{
    struct cel_address address = *call->args[0].address;
    address.prefix_bits = 8 * address.size;
    return keep(call->run, CEL_IP, address);
}

static struct cel_value prefix_length(const struct cel_call *call)
{
    return cel_int(call->args[0].address->prefix_bits);
}

const struct cel_overload cel_addresses[] = {
    {"ip", "s", parse, CEL_IP},
    {"isIP", "s", is_valid, CEL_IP},
    {"ip.isCanonical", "s", is_canonical, CEL_IP},
    {"family", ".I", family},
    {"isUnspecified", ".I", has_scope, UNSPECIFIED},
    {"isLoopback", ".I", has_scope, LOOPBACK},
    {"isLinkLocalUnicast", ".I", has_scope, LINK_LOCAL_UNICAST},
    {"isLinkLocalMulticast", ".I", has_scope, LINK_LOCAL_MULTICAST},
    {"isGlobalUnicast", ".I", has_scope, GLOBAL_UNICAST},
    {"cidr", "s", parse, CEL_CIDR},
    {"isCIDR", "s", is_valid, CEL_CIDR},
    {"containsIP", ".CI", contains, CEL_IP},
    {"containsIP", ".Cs", contains, CEL_IP},
    {"containsCIDR", ".CC", contains, CEL_CIDR},
    {"containsCIDR", ".Cs", contains, CEL_CIDR},
    {"ip", ".C", address_of},
    {"masked", ".C", masked},
    {"prefixLength", ".C", prefix_length},
    {0},
};
