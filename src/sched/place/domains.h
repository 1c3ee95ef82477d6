/* Chooses among the domains of a layout. How many pods of a size each domain has room for is remembered from gang to
 * gang, and counted again only for the domains that have changed. */
#pragma once

#include "sched/place/scope.h"

struct domain_rooms *domain_rooms_create(void);
void domain_rooms_destroy(struct domain_rooms *rooms);
void domain_rooms_clear(struct domain_rooms *rooms);

/* By domain, the room for the podset on eligible nodes, without regard to other rules. Borrowed until the next call. */
const uint32_t *domains_slots(struct search *search, const struct layout *layout, const struct podset *podset);

enum domain_order { TIGHTEST_FIRST, ROOMIEST_FIRST };

struct domain_queue {
    SLICE(uint64_t) keys;
    uint32_t taken;
};

/* The domains that meet the scope and may have room for `count` members of the podsets, in order of their room for the
 * main podset. Those with a node that the request prefers come first. */
struct domain_queue domains_rank(struct search *search, struct scope *scope, const struct layout *layout,
                                 podset_list podsets, uint32_t count, enum domain_order order);
uint32_t domains_next(struct domain_queue *queue); /* NO_DOMAIN at the end. */

enum whereabouts { IN_NO_DOMAIN, IN_ONE_DOMAIN, IN_SEVERAL_DOMAINS };
/* Where the gang's members that are on nodes already lie. A node in no domain counts as apart. */
enum whereabouts domains_of_members(const struct search *search, const struct layout *layout, uint32_t *domain);

typedef SLICE(const struct layout *) layout_list;
/* Adds the HyperNode tiers that are worth a try before the limit itself, lowest first. */
void domains_add_tiers(struct search *search, const struct tier_limit *limit, layout_list *preferred);
