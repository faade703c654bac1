// Package self is for a program that starts itself again in another role.
package self
