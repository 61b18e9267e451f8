/* The MPI tag of the coll component's messages, by which the BTL knows them. Open MPI's own
 * collectives use the tags from -7 downwards, and no receive of a program's matches either. */
#pragma once

#define LB_COLL_TAG (-6)
