# What an administrator would click together. It prints an API key for the connector, and one for a planner.
Redmine::DefaultData::Loader.load("en") if Redmine::DefaultData::Loader.no_data?
Setting.rest_api_enabled = "1"
Setting.notified_events = []
Setting.gravatar_enabled = "0"
Setting.default_issue_start_date_to_creation_date = "0"

project = Project.create!(name: "Fibre", identifier: "fibre", is_public: false)

%w[connector planner].each do |login|
  user = User.create!(login: login, firstname: login, lastname: "Test", mail: "#{login}@example.com")
  Member.create!(project: project, user: user, roles: [Role.find_by!(name: "Manager")])
  puts user.api_key
end
