// Package resident lets a long-lived process give back the pages of its program that only its start has needed.
package resident
