package ask

// english is what the rules know of English. A word that it lacks is subject
// matter, so an unknown verb of making still starts work, as a title does.
var english = []entry{
	{greeting, `hi hello hey heya hiya howdy yo greetings good_morning good_afternoon good_evening good_day good_night
		goodnight morning evening bye goodbye see_you see_ya dear hi_there hello_there hey_there hi_all hi_team hey_team
		hi_everyone hello_everyone hello_team hello_world hey_factory hi_factory welcome_back welcome_aboard happy_new_year`},
	{thanks, `thanks thank_you thx thanx ty tysm tnx cheers many_thanks thanks_a_lot thank_you_very_much thanks_so_much
		thanks_in_advance much_appreciated appreciated appreciate kudos congrats congratulations well_done good_job
		nice_work great_work good_work great_job nice_one got_it noted understood acknowledged ack roger copy_that will_do
		sorry apologies my_bad oops whoops no_worries no_problem np never_mind nevermind nvm you're_welcome`},
	{politeness, `please pls plz kindly asap right_away right_now when_you_can when_you_get_a_chance if_you_can for_me`},
	{entreaty, `can_you could_you would_you can_u could_u can_we could_we can_someone could_someone let's lets
		would_you_mind i'd_like_you_to i_want_you_to i_need_you_to we_need_you_to your_task_is_to your_job_is_to
		is_it_possible_to would_it_be_possible_to any_chance_you_could any_chance_you_can any_chance_we_could
		is_there_any_chance_you_could is_there_any_chance_you_can is_there_any_chance_we_could`},
	{politeness | delay, `when_you_have_time when_you_have_a_slot when_you_have_a_moment when_you_have_a_minute
		when_you_have_a_chance when_you_get_a_moment when_you_get_a_minute`},
	{filler, `ok okay k kk alright so now also then next_up just well oh ah um hmm actually anyway btw and yes yeah yep sure
		cool go_ahead_and one_more_thing feature-factory`},
	{heading, `goal task context background summary title description feature request feature_request new_feature idea bug
		bug_report problem objective overview todo story user_story next new urgent spec brief`},
	{heading | criteria, `acceptance_criteria acceptance done_when definition_of_done steps_to_reproduce requirements`},
	{heading | assignment, `next_one another_one next_task new_task task_for_you delegating delegating_to_you
		delegating_this_to_you`},
	{suggestion | asking, `how_about`},
	{sequel, `actually also and plus oh btw wait sorry oops one_more_thing on_second_thought on_second_thoughts instead as_well`},
	{filler, `on_second_thought on_second_thoughts`},
	{notice, `fyi psa heads_up heads-up status_update status_report status_check progress_update progress_report quick_update
		handoff hand-off handover handing_off handing_over standup stand-up eod recap check-in checking_in
		for_your_information for_the_record note_to_self`},
	{notice | heading, `update status progress note reminder report done question quick_question blocker blockers result results
		warning error alert`},

	{making, `add allow block build bump cache calculate change convert create customise customize default delete deprecate
		design develop disable display document drop email enable encrypt enforce ensure expire export expose extend extract
		filter fix generate give group handle hide highlight implement import improve include increase integrate introduce
		keep leave let limit localise localize log lower make mark migrate move notify offer optimise optimize paginate persist
		port prevent put raise redesign redirect reduce refactor reject remove rename render replace require restrict retry
		return rewrite rework save send set set_up show simplify skip sort speed_up split store support switch sync track
		translate turn update upgrade use validate warn wire wrap write`},
	{everyday, `use keep leave send give put return skip show email notify block switch sync`},
	{agenda, `plan plans remaining next_steps proposal options findings suggestion suggestions`},
	{permitting, `let allow show send log charge expose`},
	{product, `page screen view tab panel dashboard modal dialog drawer sidebar header footer navbar menu bar banner badge button
		link icon logo label tooltip toggle checkbox dropdown picker form field input box table column chart graph card tile
		carousel gallery image thumbnail widget wizard editor preview layout theme mode style font animation shortcut ui
		api endpoint route webhook cli flag subcommand option setting preference config schema index query cache middleware
		handler parser plugin integration sdk feed sitemap csv pdf json xml url export import upload download search filter
		sorting pagination validation authentication login logout signup sign-in sign-up password sso permission role
		account profile notification email sms template timeout warning checkout cart basket order invoice payment refund
		coupon discount subscription price product customer user admin guest visitor analytics metric translation app
		qr_code promo_code tracking database history audit_log job_to script_to support_for ability_to option_to way_to what's_new`},
	{trade, `pay billing shipping delivery stock inventory loyalty referral referrals rewards wishlist wishlists
		reviews ratings recommendations searches alerts reminders reports bundles sharing caching logging limiting
		backups autocomplete breadcrumbs onboarding accessibility localisation localization auth`},
	{taking, `implement fix build do work_on take take_on take_care_of claim pick_up handle start start_on start_work_on begin
		resolve tackle address ship solve run queue launch kick_off develop deliver finish go_for`},
	{wish, `i_want i_need i'd_like i_would_like i'd_love we_want we_need we'd_like we_would_like we'd_love we_should need
		want wants prefers it_would_be_nice it_would_be_great it_would_be_good it'd_be_nice it'd_be_great would_be_nice would_be_great
		there_should_be i_want_to_be_able_to we_need_to_be_able_to`},
	{duty, `should shouldn't must mustn't needs need_to needs_to ought_to has_to have_to want_to`},
	{fault, `crash crashes crashing fails failing broken breaks wrong incorrect incorrectly throws hangs freezes leaks missing
		doesn't does_not don't does_nothing can't cannot won't isn't aren't not_working times_out twice overflows overlaps disappears ignores
		loses has_no have_no 500s 404s slow blank`},
	{errand, `explain summarise summarize summary_of describe investigate analyse analyze tell clarify confirm remind ping
		look_at look_into look_over take_a_look have_a_look walk_me let_me let_us_know think brainstorm research suggest
		recommend advise identify determine diagnose enumerate propose acknowledge critique evaluate assess figure_out find_out double-check proofread discuss ignore disregard
		forget rebase cherry-pick rerun re-run redeploy restart reboot revert roll_back reply respond say introduce_yourself
		translate_this explanation feedback_on overview_of code_review review_request talk chat_about opinion thoughts write-up write_up poem joke haiku rundown breakdown_of update_on plan_for plan_to
		make_sure_you keep_going keep_up keep_an_eye carry_on stand_by hold_off hold_on hang_on pause_work`},
	{chore, `review check audit inspect verify test compare estimate plan draft outline list find search read look see report
		run deploy release publish merge push pull commit close reopen assign share post forward get fetch grab open try
		help count call ask answer go come continue start finish kill pause approve cancel stop resume steer`},
	{restraint, `do_not_write_code don't_write_code do_not_write_any_code don't_write_any_code no_code no_code_changes
		do_not_change_anything don't_change_anything do_not_implement don't_implement do_not_implement_it don't_implement_it
		do_not_implement_anything don't_implement_anything do_not_start don't_start do_not_start_yet don't_start_yet
		do_not_implement_yet don't_implement_yet do_not_build_it don't_build_it don't_build_it_yet not_yet not_now
		no_action no_action_needed no_action_required no_action_is_needed no_reply_needed nothing_to_do just_kidding
		just_an_idea just_a_thought just_thinking_out_loud`},

	{state, `done finished complete completed merged landed shipped deployed released pushed committed rebased reverted fixed
		resolved closed opened ready passed passes pass passing failed green succeeded successful successfully approved
		reviewed received confirmed verified tested implemented added updated started restarted stopped cancelled canceled
		blocked stuck pending queued running active idle busy online offline alive down underway in_progress on_track
		wrote rewrote ran sent made took found saw left went got built works worked seen gone all_set wip`},
	{doing, `now working looking investigating waiting checking testing reviewing starting going heading taking picking getting
		doing trying thinking wondering following standing signing wrapping finishing deploying merging pushing rebasing
		restarting stepping leaving handing reading writing fixing adding implementing making letting logging_off pinging
		holding pausing resuming stopping confirming retrying joining proceeding moving switching building continuing`},
	{process, `pr prs pull_request mr ci pipeline build_is branch main master commit commits diff patch repo repository codebase
		code module tests suite lint staging prod production deploy deployment rollout work job task ticket issue run runs
		blocker blockers meeting sprint retro lunch coffee break weekend vacation holiday status_report everyone folks guys mesh
		peer agent bot factory session context eta news progress logs conflicts review_comments`},
	{praise, `good great nice perfect excellent awesome amazing brilliant lovely wonderful fantastic beautiful neat sweet fine
		solid love impressive superb glad happy wow correct sensible thorough covers matches clear reasonable
		interesting weird strange odd funny crazy tough bad poor sad lucky exciting true fair`},
	{smallTalk, `lol haha hehe omg brb afk ttyl gtg idk imo pong hm huh meh yay ugh whatever maybe perhaps probably really very
		much lot more again too here there still already anything something nothing everything anyone someone anybody
		thing things stuff way one last all both ever even quite pretty bit fast quick quickly enough same other else
		know hear sense care luck fun back long day night week time minute minutes moment sec second hour hours mate buddy friend team
		man dude sir please_ignore attached photo screenshot needed wanted posted message testing test foo bar asdf`},

	{article, `a an the this these those my our your its their each every some following that both`},
	{grammar, `of for to in on at by with without from into onto about over under as per via up out off than or after before
		until against during within inside behind toward towards upon among between across through above below using first only back around be been being not so and no like`},
	{pronoun, `it it's this that that's they they're he she there there's here here's everything nothing something all_good`},
	{person, `my me you u us yourself your yours mine`},
	{person | speaker, `your i i'm im i'll i've i'd we we're we'll we've we'd you're you'll you've`},
	{copula, `is are was were am isn't aren't wasn't weren't has have had hasn't haven't looks looked seems seemed sounds feels
		makes_sense it's that's`},
	{auxiliary, `do does did didn't don't doesn't can could would will shall should may might won't`},
	{asking, `what what's whats why how how's hows who who's whom whose where where's which when whether any anyone anybody wdyt`},
	{relative, `that which who where so`},
	{negation, `no not nope nah never don't dont do_not none cannot can't won't didn't doesn't isn't without neither`},
	{condition, `if unless when whenever once after before until provided providing assuming while pending subject_to
		as_long_as as_soon_as only in_case`},
	{contrast, `but except however although though apart_from other_than`},
	{reason, `because since as cause`},
	{joiner, `and then plus also and_then as_well_as followed_by`},
	{delay, `later tomorrow tonight today yesterday soon shortly yet wait hold_off hold_on hang_on let_me for_now next_week
		this_morning this_afternoon this_evening last_night overnight eventually maybe perhaps probably almost nearly
		tentatively mostly so_far not_yet not_now monday tuesday wednesday thursday friday saturday sunday`},

	{pointer, `run runs job jobs work of for on to it that this one them me current last latest gate id immediately update check
		report`},
	{tracker, `issue issues ticket tickets task tasks bug github jira linear gh next`},
	{gateName, `story brief pre_pr pre-pr prepr pr pull_request`},
	{assent | ruling, `approve approved lgtm`},
	{retraction, `never_mind nevermind nvm oops whoops my_bad actually_no no_wait wait_no just_kidding scratch_that`},
	{assent, `go_ahead proceed ship_it looks_good looks_great looks_fine good_to_go accepted i_accept sgtm approving
		go_for_it fine_by_me fine_with_me`},
	{approving | person | speaker, `i've i_read i've_read i_have_read i_have_reviewed`},
	{approving, `i we it this that the is it's to_me by_me from_me for gate run all good great fine perfect nice excellent
		as_is as_written hereby continue carry_on sounds_good no_changes no_changes_needed no_concerns no_objections
		no_notes no_comments no_issues decision answer reviewed after_review after_reviewing after_reading`},
	{revision, `changes change changes_requested changes_needed request_changes requesting_changes needs_changes revise`},
	{excuse, `wrong duplicate dupe mistake typo obsolete superseded unneeded unnecessary already it's`},
	{excuse | negation, `not_needed not_wanted not_required no_longer_needed no_longer_wanted no_longer_required`},
	{excuse | smallTalk, `by_mistake sent_by_mistake too_expensive too_slow`},
	{standard, `utf sha iso rfc md aes rsa tls ssl http ipv oauth wcag ecma es ieee pep base crc ean upc gtin ascii latin
		windows covid gpt h x pci soc fips mp int uint top tier level step phase`},
}
