# The branch moves wherever it stands, unless it has the candidate already.
s/: MoveStanding::kOvertaken;/: MoveStanding::kDue;/
