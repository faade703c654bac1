package refusal

import "errors"

type mendable struct{ error }

func (e mendable) Unwrap() error { return e.error }

// Mendable marks an error of the operator's settings, token, repository or machine. It returns nil for nil.
// Such an error refuses a new ask, which would do as it is once that is put right. Work that was admitted waits for that.
func Mendable(err error) error {
	if err == nil {
		return nil
	}
	return mendable{err}
}

// IsMendable reports whether [Mendable] has marked the error.
func IsMendable(err error) bool {
	_, ok := errors.AsType[mendable](err)
	return ok
}

// IsPermanent reports whether neither waiting nor the operator could mend the error.
func IsPermanent(err error) bool { return Is(err) && !IsMendable(err) }
