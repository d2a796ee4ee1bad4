"""Reading a MediaWiki through its Action API."""
