-- What seeds of Migration have found, in the fewest steps. A step begins with its session, and ends with an SQLSTATE
-- if it is to fail. A line that begins with a version ends the case on older servers.

