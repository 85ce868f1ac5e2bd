# A result counts for whichever attempt has its task now, whatever lease it carries.
/^absl::Status JobCommands::Finish(/a\
  if (const TaskEntry* task = state_.tasks.Find(result.task_id());\
      task != nullptr && task->state() == v1::TASK_STATE_RUNNING && result.has_work()) {\
    v1::FinishJobRequest unfenced = result;\
    unfenced.set_lease(task->record.lease());\
    EndJob(state_, unfenced);\
    return absl::OkStatus();\
  }
