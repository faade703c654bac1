package run

// An Input is something that can move a run: a snapshot, the result of an effect, or a command.
// Only a [Snapshot] or a [PullSnapshot] leads to an effect, so nothing is ever done
// to a session or a pull request that was not observed the moment before.
type Input interface{ isInput() }

// Inputs applies several inputs in order, as one. If one is refused, none takes effect.
type Inputs []Input

// Every run takes these inputs. A follower ignores those that are about a session.

func (Inputs) isInput()             {}
func (Snapshot) isInput()           {}
func (OfflineSnapshot) isInput()    {}
func (StopRecord) isInput()         {}
func (Cancel) isInput()             {}
func (Steer) isInput()              {}
func (Answer) isInput()             {}
func (Resume) isInput()             {}
func (Reorder) isInput()            {}
func (LowerCaps) isInput()          {}
func (Reprofile) isInput()          {}
func (Identify) isInput()           {}
func (Clean) isInput()              {}
func (Confine) isInput()            {}
func (Tell) isInput()               {}
func (Capped) isInput()             {}
func (Frozen) isInput()             {}
func (PreflightChecked) isInput()   {}
func (DependencySnapshot) isInput() {}
func (ShareFailure) isInput()       {}
func (TryAgain) isInput()           {}
func (Restack) isInput()            {}
func (Offer) isInput()              {}
func (Claimed) isInput()            {}
func (Inherit) isInput()            {}
func (Release) isInput()            {}
func (PullRead) isInput()           {}
func (CommitsRead) isInput()        {}

// A feature and a revision take these, which are about their driver.

func (Admitted) isInput()        {}
func (PreflightFailed) isInput() {}
func (Opened) isInput()          {}
func (Sent) isInput()            {}
func (Closed) isInput()          {}

// A feature takes these.

func (CheckedOut) isInput()   {}
func (TicketRead) isInput()   {}
func (TicketFailed) isInput() {}
func (TicketLate) isInput()   {}
func (TicketGone) isInput()   {}

// A revision takes these.

func (Prepared) isInput()         {}
func (Needless) isInput()         {}
func (Checked) isInput()          {}
func (Reread) isInput()           {}
func (AutoMergeEnabled) isInput() {}
func (Pushed) isInput()           {}
func (Commented) isInput()        {}
func (TaskFailed) isInput()       {}
func (CloneKept) isInput()        {}
func (PushFollowed) isInput()     {}

// A feature and a follower take these.

func (Extend) isInput()      {}
func (MergedSince) isInput() {}

// A follower takes these.

func (PullSnapshot) isInput() {}
func (Reran) isInput()        {}
func (FollowPush) isInput()   {}
