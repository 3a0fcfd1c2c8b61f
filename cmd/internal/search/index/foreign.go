package index

import "database/sql"

// Column returns what a statement selects in another program's database, which it opens only for reading.
// A copy of the file, or immutable=1, would miss what is still in the write-ahead log.
func Column(path, statement string, args ...any) (values []string, err error) {
	db, err := sql.Open("sqlite", uri(path)+"?mode=ro&_pragma=busy_timeout(1000)")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	err = (&Index{db: db}).each(statement, args, func(rows *sql.Rows) error {
		var value string
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	})
	return values, err
}
