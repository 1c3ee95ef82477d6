/* The readers that need more than api/decode has. Private to this folder. */
#pragma once

#include "api/decode/specs.h"

spec_reader read_pod, read_queue, read_reservation;
