// Package pool tests several machines as one factory: each a service of the built program, and all on a real PostgreSQL.
package pool
