/* The form of whole messages: checking a request, and building a reply. */
#ifndef NET_MESSAGES_H
#define NET_MESSAGES_H

#include "core/session.h"

#include <nng/nng.h>

/* Checks all of a message before any of it is carried out. Gives a reader of its commands, and the last of them. */
gridd_status message_decode(nng_msg *message, struct wire_reader *commands, struct wire_command *last,
                            struct error *error);

/* A successful reply, with room for `bytes` of answer that `answer` writes. NULL if memory is short. */
nng_msg *reply_begin(size_t bytes, struct wire_writer *answer);
/* The most that the answer to a queued command can take. */
size_t reply_room_for(const struct wire_command *command);

/* Cuts `reply` to its answer, or replaces it if the request failed. NULL if memory is short. */
nng_msg *reply_end(nng_msg *reply, const struct request *request);

#endif
