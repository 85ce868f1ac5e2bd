// Messages through a pipe, each after its size.
#ifndef PLATY_COMMON_PROCESS_FRAMES_H_
#define PLATY_COMMON_PROCESS_FRAMES_H_

#include <string>

#include "google/protobuf/message_lite.h"

namespace platy {

std::string Frame(const google::protobuf::MessageLite& message);

// Takes the first message off `buffer`. False if it is not all there, or is no such message.
bool TakeFrame(std::string& buffer, google::protobuf::MessageLite& message);

// Waits for one message on stdin. False if stdin is a terminal, ends first or holds something else.
bool ReadFrameFromStdin(google::protobuf::MessageLite& message);

}  // namespace platy

#endif  // PLATY_COMMON_PROCESS_FRAMES_H_
