-- A run's revisions are read at each look at its pull request.
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent != '';
